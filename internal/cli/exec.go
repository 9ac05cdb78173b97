package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"pipeline-gen/internal/checkout"
	"pipeline-gen/internal/terminal"
)

func (a *app) execCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "exec STACK -- ARGS",
		Short: "Run any Terraform command in a stack",
		Long: `Run a stack's setup and init, and then its tool with ARGS, in the stack's directory
and with its backend, workspace and variables. Input, output, signals and the exit
status are the tool's own. No check runs. It is for terminals only.

STACK may be a glob, for a command that changes no state. It then runs in every
stack that matches, and exits 1 if it failed in any.

A command that may write is refused on a frozen stack unless PIPELINE_GEN_ONLY names
it, and on one with "protect" unless PIPELINE_GEN_UNPROTECT does.`,
		Example: `  pipeline-gen exec stacks/web -- state list
  pipeline-gen exec stacks/web -- output -json
  pipeline-gen exec stacks/web -- import aws_s3_bucket.logs acme-logs
  pipeline-gen exec '**' -- init -upgrade -backend=false`,
		Args: func(command *cobra.Command, args []string) error {
			if command.ArgsLenAtDash() != 1 || len(args) < 2 {
				return errors.New("write `pipeline-gen exec STACK -- ARGS`")
			}
			return nil
		},
		ValidArgsFunction: a.completeNames(checkout.Stacks),
		RunE: a.inProject(func(ctx context.Context, p *checkout.Project, args []string) (err error) {
			// A heartbeat would write over the tool's prompts.
			a.stopHeartbeat()
			a.status, err = terminal.Exec(ctx, p, args[0], args[1:])
			return err
		}),
	}
}
