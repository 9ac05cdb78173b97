package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"pipeline-gen/internal/buildkite"
	"pipeline-gen/internal/checkout"
	"pipeline-gen/internal/report"
	"pipeline-gen/internal/status"
)

func (a *app) statusCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "status [NAME]",
		Short: "Show what is deployed, and what needs a person",
		Long: `Show each stack's phase and each image's published AMIs, with what needs a person first.
With a name, show that one in full. It needs AWS credentials, and ` + buildkite.TokenVariable + `
unless the ledger is in S3. Without one of them it shows the rest.`,
		Example: `  pipeline-gen status --pipeline acme/ops
  pipeline-gen status --waiting
  pipeline-gen status stacks/web`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeNames(checkout.ImagesOrStacks),
	}
	a.pipelineFlag(command)
	format := formatFlag(command, "table", "json")
	waiting := command.Flags().Bool("waiting", false, "list only what awaits approval")
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		return a.With(ctx, checkout.View{Rev: "HEAD"}, func(p *checkout.Project) error {
			found, err := status.Read(ctx, p, status.Options{Name: cmp.Or(args...), Waiting: *waiting})
			if err != nil {
				return err
			}
			if format.value == "json" {
				return report.JSON(a.Stdout, found)
			}
			switch {
			case len(args) > 0:
				found.Detail(a.Stdout, time.Now())
			case *waiting && len(found.Stacks)+len(found.Images) == 0:
				fmt.Fprintln(a.Log, "Nothing awaits approval.")
			default:
				found.Text(a.Stdout, a.Style, time.Now())
			}
			report.Warnings(a.Log, report.Style{}, found.Warnings)
			return nil
		})
	}
	return command
}
