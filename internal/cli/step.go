package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"pipeline-gen/internal/checkout"
	"pipeline-gen/internal/pipeline"
	"pipeline-gen/internal/terminal"
)

// step makes command run as a job under Buildkite, and for a person anywhere else.
func (a *app) step(kind pipeline.Job, command *cobra.Command) *cobra.Command {
	// A generated step says with this flag which of a stack's plans it belongs to.
	attempt := command.Flags().Int("attempt", 1, "")
	_ = command.Flags().MarkHidden("attempt")
	command.ValidArgsFunction = a.completeNames(checkout.KindsOf(kind))
	if command.Args == nil {
		command.Args = oneArgument
	}
	command.RunE = a.inProject(func(ctx context.Context, p *checkout.Project, args []string) error {
		if !a.Env.InJob() {
			return terminal.Run(ctx, p, a.flags, kind, args[0])
		}
		for _, flag := range []string{"out", "plan", "yes", "destroy", "replace", "ami"} {
			if command.Flags().Changed(flag) && kind != pipeline.Unlock {
				return fmt.Errorf("--%s is for terminals: a job takes its plan and approval from its build.\nLet `pipeline-gen generate` make the steps", flag)
			}
		}
		j, err := p.Job()
		if err != nil {
			return err
		}
		return j.Run(ctx, kind, args[0], *attempt)
	})
	return command
}
