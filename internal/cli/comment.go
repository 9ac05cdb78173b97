package cli

import (
	"github.com/spf13/cobra"

	"pipeline-gen/internal/pipeline"
)

func (a *app) commentCommand() *cobra.Command {
	command := a.step(pipeline.Comment, &cobra.Command{
		Use:   "comment PROJECT",
		Short: "Write a build's results on its pull request",
		Long: `Write the project's one comment on a pull request, from the build's records. It needs
PIPELINE_GEN_VCS_TOKEN. A failure is only a warning. In a terminal there is nothing to write.`,
		Example: "  pipeline-gen comment ops",
		Hidden:  true,
	})
	command.ValidArgsFunction = cobra.NoFileCompletions
	return command
}
