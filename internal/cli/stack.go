package cli

import (
	"context"
	"errors"

	"pipeline-gen/internal/checkout"
	"pipeline-gen/internal/pipeline"
	"pipeline-gen/internal/terminal"

	"github.com/spf13/cobra"
)

func (a *app) validateCommand() *cobra.Command {
	return a.step(pipeline.Validate, &cobra.Command{
		Use:   "validate STACK",
		Short: "Validate and lint a stack, without touching its state",
		Long:  "Validate and lint a stack, without touching its state. In a terminal STACK may be a glob.",
		Example: `  pipeline-gen validate stacks/web
  pipeline-gen validate '**'`,
	})
}

func (a *app) addCommitFlag(command *cobra.Command) {
	command.Flags().StringVar(&a.flags.Commit, "commit", "", "take the stack's code from the commit `REV`, as for one that has been deleted")
	a.addNoLedgerFlag(command)
}

func (a *app) addNoLedgerFlag(command *cobra.Command) {
	command.Flags().BoolVar(&a.flags.NoLedger, "no-ledger", false, "neither read nor write the ledger in S3, as when its bucket is down")
}

func (a *app) addPlanFlags(command *cobra.Command) {
	command.Flags().BoolVar(&a.flags.Destroy, "destroy", false, "plan to destroy the whole stack")
	a.addCommitFlag(command)
	command.Flags().StringArrayVar(&a.flags.Replace, "replace", nil, "plan to replace the resource at `ADDRESS`; may be repeated")
}

func (a *app) planCommand() *cobra.Command {
	command := a.step(pipeline.Plan, &cobra.Command{
		Use:   "plan STACK",
		Short: "Plan a stack",
		Long: `Validate and plan a stack, and run its lint and policy checks. A plan with changes
exits 0. The file from --out is sealed when PIPELINE_GEN_PLAN_KEY is set.`,
		Example: `  pipeline-gen plan stacks/web
  pipeline-gen plan stacks/web --out web.plan
  pipeline-gen plan stacks/network --readers`,
	})
	a.addPlanFlags(command)
	command.Flags().StringVar(&a.flags.Out, "out", "", "save the plan in `FILE`, for apply --plan")
	command.Flags().BoolVar(&a.flags.Readers, "readers", false, "also forecast the plans of the stacks that read its outputs")
	command.PreRunE = func(*cobra.Command, []string) error {
		if a.flags.Readers && (a.flags.Out != "" || a.flags.Commit != "") {
			return usageError(command, errors.New("--readers forecasts the work tree, and saves nothing: leave off --out and --commit"))
		}
		return nil
	}
	return command
}

func (a *app) applyCommand() *cobra.Command {
	command := a.step(pipeline.Apply, &cobra.Command{
		Use:   "apply STACK",
		Short: "Show a stack's plan, ask, and apply it",
		Long: `Plan a stack, or take a saved plan, show it, ask for approval, and apply that very
plan. Then run the stack's verify checks. With no answer and no --yes it refuses.`,
		Example: `  pipeline-gen apply stacks/web
  pipeline-gen apply stacks/web --plan web.plan --yes
  pipeline-gen apply stacks/old --destroy`,
	})
	a.addPlanFlags(command)
	command.Flags().StringVar(&a.flags.Plan, "plan", "", "apply the plan saved in `FILE`")
	command.Flags().BoolVar(&a.flags.Yes, "yes", false, "do not ask")
	command.PreRunE = func(*cobra.Command, []string) error {
		if a.flags.Plan != "" && (a.flags.Destroy || len(a.flags.Replace) > 0) {
			return usageError(command, errors.New("a saved plan is applied as it is: give --destroy and --replace to plan"))
		}
		return nil
	}
	return command
}

func (a *app) followCommand() *cobra.Command {
	command := a.step(pipeline.Follow, &cobra.Command{
		Use:   "follow STACK",
		Short: "Wait until a stack's hosts run what was applied",
		Long: `Follow the instance refreshes of a stack that the ledger in S3 shows as rolling out,
run its verify checks, and settle it. An apply does all that by itself, so this is
for one that was interrupted, or whose hosts have been mended.`,
		Example: "  pipeline-gen follow stacks/web",
	})
	a.addCommitFlag(command)
	return command
}

func (a *app) settleCommand() *cobra.Command {
	return a.step(pipeline.Settle, &cobra.Command{
		Use: "settle STACK", Short: "Judge a stack's rollout. In a terminal this is follow",
		Example: "  pipeline-gen settle stacks/web", Hidden: true,
	})
}

func (a *app) unlockCommand() *cobra.Command {
	command := a.step(pipeline.Unlock, &cobra.Command{
		Use:     "unlock STACK LOCK_ID",
		Short:   "Release a state lock whose holder is dead",
		Long:    "Release a stack's state lock. A plan that fails on the lock prints its id and holder.",
		Example: "  pipeline-gen unlock stacks/web 5f3c9c1e-8f0a-4d55-b1c7-0d6e2a1b7c44",
		Args:    cobra.RangeArgs(1, 2),
	})
	a.addCommitFlag(command)
	command.Flags().BoolVar(&a.flags.Yes, "yes", false, "do not ask")
	command.PreRunE = func(_ *cobra.Command, args []string) error {
		a.flags.LockID = args[len(args)-1]
		if len(args) != 2 && !a.Env.InJob() {
			return usageError(command, errors.New("write `pipeline-gen unlock STACK LOCK_ID`"))
		}
		return nil
	}
	return command
}

func (a *app) recoverCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "recover STACK FILE",
		Short: "Push a state that an apply could not save",
		Long: `Push a rescued state to a stack's backend. FILE is an errored.tfstate, or an apply
job's errored-state artifact. Terraform refuses a state that is older than the
backend's, or of another lineage.`,
		Example:           "  pipeline-gen recover stacks/web stacks/web/errored.tfstate",
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: a.completeNames(checkout.Stacks),
		RunE: a.inProject(func(ctx context.Context, p *checkout.Project, args []string) error {
			return terminal.Recover(ctx, p, args[0], args[1], a.flags)
		}),
	}
	a.addCommitFlag(command)
	return command
}

func (a *app) askCommand() *cobra.Command {
	return a.step(pipeline.Ask, &cobra.Command{
		Use:     "ask GROUP",
		Short:   "Add the one block of an approval group to the build",
		Long:    "Gather the plans of an approval group, and add their block and apply steps. In a terminal each apply asks for itself.",
		Example: "  pipeline-gen ask production",
		Hidden:  true,
	})
}
