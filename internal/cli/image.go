package cli

import (
	"github.com/spf13/cobra"

	"pipeline-gen/internal/pipeline"
)

func (a *app) imageCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "image", Short: "Build, publish, revoke and prune images",
		Args: knownSubcommand, SuggestionsMinimumDistance: 2,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(a.imageBuildCommand(), a.imageValidateCommand(), a.imagePublishCommand(), a.imageRevokeCommand(), a.imagePruneCommand())
	return command
}

func (a *app) imageBuildCommand() *cobra.Command {
	return a.step(pipeline.ImageBuild, &cobra.Command{
		Use:   "build NAME",
		Short: "Find an image of the present inputs, or run Packer",
		Long: `Print, as JSON, the AMIs of an image's present inputs. Packer runs only when there
are none, or when PIPELINE_GEN_REFRESH is "all" or names the image.`,
		Example: `  pipeline-gen image build web
  PIPELINE_GEN_REFRESH=web pipeline-gen image build web`,
	})
}

func (a *app) imageValidateCommand() *cobra.Command {
	return a.step(pipeline.ImageValidate, &cobra.Command{
		Use:     "validate NAME",
		Short:   "Check an image's template, and build nothing",
		Example: "  pipeline-gen image validate web",
	})
}

func (a *app) imagePublishCommand() *cobra.Command {
	command := a.step(pipeline.ImagePublish, &cobra.Command{
		Use:   "publish NAME",
		Short: "Move the published tag to an image's AMIs",
		Long: `Publish the AMIs that "image build" finds; under PIPELINE_GEN_REFRESH, the newest.
With --ami, adopt an untagged AMI under the present fingerprint, or go back to an
earlier one of this image. Every later plan sees the change.`,
		Example: `  pipeline-gen image publish web
  pipeline-gen image publish web --ami ami-0123456789abcdef0`,
	})
	command.Flags().StringSliceVar(&a.flags.AMIs, "ami", nil, "publish the AMI `ID`, also written REGION:ID or SOURCE=REGION:ID; may be repeated")
	return command
}
