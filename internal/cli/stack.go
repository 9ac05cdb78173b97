package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"pipeline-gen/internal/job"
)

func (a *app) validateCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "validate STACK",
		Short:             "Validate and lint a stack, without touching its state",
		Example:           "  pipeline-gen validate stacks/web",
		Args:              oneArgument,
		ValidArgsFunction: a.completeNames(false, true),
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			return a.either(ctx, func(j *job.Job) error { return j.Validate(ctx, args[0]) }, func(p *project) error {
				target, err := p.stackNamed(args[0])
				if err != nil {
					return err
				}
				return p.stackService().Validate(ctx, target)
			})
		},
	}
}

// planFlags are those that plan and apply share.
type planFlags struct {
	destroy bool
	replace []string
}

func addPlanFlags(command *cobra.Command) *planFlags {
	var flags planFlags
	command.Flags().BoolVar(&flags.destroy, "destroy", false, "plan to destroy the whole stack")
	command.Flags().StringArrayVar(&flags.replace, "replace", nil, "plan to replace the resource at `ADDRESS`; may be repeated")
	return &flags
}

// onlyByHand refuses, in a job, the flags that would go around its records and approval.
func (a *app) onlyByHand(command *cobra.Command, flags ...string) error {
	for _, flag := range flags {
		if a.env.InJob() && command.Flags().Changed(flag) {
			return fmt.Errorf("--%s is for terminals: a job takes its plan and approval from its build.\nLet `pipeline-gen generate` make the steps", flag)
		}
	}
	return nil
}

func (a *app) planCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "plan STACK",
		Short: "Plan a stack",
		Long: `Validate and plan a stack, and run its lint and policy checks. A plan with changes
exits 0. The file from --out is sealed when PIPELINE_GEN_PLAN_KEY is set.`,
		Example: `  pipeline-gen plan stacks/web
  pipeline-gen plan stacks/web --out web.plan`,
		Args:              oneArgument,
		ValidArgsFunction: a.completeNames(false, true),
	}
	flags, attempt := addPlanFlags(command), attemptFlag(command)
	out := command.Flags().String("out", "", "save the plan in `FILE`, for apply --plan")
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		if err := a.onlyByHand(command, "out", "destroy", "replace"); err != nil {
			return err
		}
		return a.either(ctx,
			func(j *job.Job) error { return j.Plan(ctx, args[0], *attempt) },
			func(p *project) error { return p.planByHand(ctx, args[0], flags, *out) })
	}
	return command
}

func (a *app) applyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "apply STACK",
		Short: "Show a stack's plan, ask, and apply it",
		Long: `Plan a stack, or take a saved plan, show it, ask for approval, and apply that very
plan. Then run the stack's verify checks. With no answer and no --yes it refuses.`,
		Example: `  pipeline-gen apply stacks/web
  pipeline-gen apply stacks/web --plan web.plan --yes
  pipeline-gen apply stacks/old --destroy`,
		Args:              oneArgument,
		ValidArgsFunction: a.completeNames(false, true),
	}
	flags, attempt := addPlanFlags(command), attemptFlag(command)
	saved := command.Flags().String("plan", "", "apply the plan saved in `FILE`")
	yes := command.Flags().Bool("yes", false, "do not ask")
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		if *saved != "" && (flags.destroy || len(flags.replace) > 0) {
			return usageError(command, errors.New("a saved plan is applied as it is: give --destroy and --replace to plan"))
		}
		if err := a.onlyByHand(command, "plan", "yes", "destroy", "replace"); err != nil {
			return err
		}
		return a.either(ctx,
			func(j *job.Job) error { return j.Apply(ctx, args[0], *attempt) },
			func(p *project) error { return p.applyByHand(ctx, args[0], flags, *saved, *yes) })
	}
	return command
}

func (a *app) unlockCommand() *cobra.Command {
	command := &cobra.Command{
		Use:               "unlock STACK LOCK_ID",
		Short:             "Release a state lock whose holder is dead",
		Long:              "Release a stack's state lock. A plan that fails on the lock prints its id and holder.",
		Example:           "  pipeline-gen unlock stacks/web 5f3c9c1e-8f0a-4d55-b1c7-0d6e2a1b7c44",
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: a.completeNames(false, true),
	}
	yes := command.Flags().Bool("yes", false, "do not ask")
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		return a.either(ctx, func(j *job.Job) error { return j.Unlock(ctx, args[0]) }, func(p *project) error {
			if len(args) != 2 {
				return usageError(command, errors.New("write `pipeline-gen unlock STACK LOCK_ID`"))
			}
			target, err := p.stackNamed(args[0])
			if err == nil && !*yes {
				err = a.confirm(ctx, "If its holder is still running, this can corrupt the state. Release the lock?")
			}
			if err != nil {
				return err
			}
			return p.stackService().Unlock(ctx, target, args[1])
		})
	}
	return command
}

func (a *app) recoverCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "recover STACK FILE",
		Short: "Push a state that an apply could not save",
		Long: `Push a rescued state to a stack's backend. FILE is an errored.tfstate, or an apply
job's errored-state artifact. Terraform refuses a state that is older than the
backend's, or of another lineage.`,
		Example:           "  pipeline-gen recover stacks/web stacks/web/errored.tfstate",
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: a.completeNames(false, true),
		RunE: func(command *cobra.Command, args []string) error {
			if a.env.InJob() {
				return errors.New("recover is for terminals: in a job it would go around the build's approval.\nDownload the artifact, and run it by hand")
			}
			state, err := os.ReadFile(args[1])
			if err != nil {
				return err
			}
			if len(state) > 0 && state[0] != '{' {
				opened, err := a.openBundle(args[1])
				if err != nil {
					return err
				}
				if opened.Manifest.Stack != args[0] {
					return fmt.Errorf("%s is of stack %s.\nName that stack", args[1], opened.Manifest.Stack)
				}
				state = opened.State
			}
			return a.withProject(command.Context(), a.checkedOut(), func(p *project) error {
				target, err := p.stackNamed(args[0])
				if err != nil {
					return err
				}
				return p.stackService().Recover(command.Context(), target, state)
			})
		},
	}
}
