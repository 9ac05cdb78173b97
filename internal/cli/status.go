package cli

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"pipeline-gen/internal/buildkite"
	"pipeline-gen/internal/checkout"
	"pipeline-gen/internal/report"
	"pipeline-gen/internal/status"
)

// pipelineFlag names the pipeline in a terminal, where Buildkite's variables do not.
func (a *app) pipelineFlag(command *cobra.Command) {
	command.Flags().Func("pipeline", "the Buildkite pipeline, as `ORG/PIPELINE` (default: from BUILDKITE_ORGANIZATION_SLUG and BUILDKITE_PIPELINE_SLUG)", func(value string) error {
		parts := strings.Split(strings.Trim(strings.TrimPrefix(value, "https://buildkite.com"), "/"), "/")
		if len(parts) != 2 {
			return errors.New("write ORG/PIPELINE, as in the pipeline's URL")
		}
		a.Env.Organization, a.Env.Pipeline = parts[0], parts[1]
		return nil
	})
}

func (a *app) statusCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "status",
		Short: "Show what is deployed, and what is pending",
		Long: `Show each stack's last apply and each image's published AMIs, and what the deploy
branch still has pending. Stacks need ` + buildkite.TokenVariable + ` and images need AWS
credentials; without one of them it shows the rest.`,
		Example: `  pipeline-gen status --pipeline acme/ops
  pipeline-gen status --format json`,
		Args: cobra.NoArgs,
	}
	a.pipelineFlag(command)
	format := formatFlag(command, "table", "json")
	command.RunE = func(command *cobra.Command, _ []string) error {
		ctx := command.Context()
		return a.With(ctx, checkout.View{Rev: "HEAD"}, func(p *checkout.Project) error {
			found, err := status.Read(ctx, p)
			if err != nil {
				return err
			}
			if format.value == "json" {
				return report.JSON(a.Stdout, found)
			}
			found.Text(a.Stdout, time.Now())
			report.Warnings(a.Log, report.Style{}, found.Warnings)
			return nil
		})
	}
	return command
}
