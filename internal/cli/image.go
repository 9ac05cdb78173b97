package cli

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"pipeline-gen/internal/decide"
	"pipeline-gen/internal/image"
	"pipeline-gen/internal/job"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/report"
	"pipeline-gen/internal/shell"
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

// imageRequest asks for an image of the code that is checked out.
func (p *project) imageRequest(ctx context.Context, typed string) (*image.Service, image.Request, error) {
	images, err := p.imageService()
	if err != nil {
		return nil, image.Request{}, err
	}
	name, err := p.match(images.Graph, typed, "image", imageNames(images.Graph))
	if err != nil {
		return nil, image.Request{}, err
	}
	requests, err := decide.ReadRequests(os.Getenv, images.Graph)
	if err != nil {
		return nil, image.Request{}, err
	}
	request := image.Request{Name: name, Commit: p.commit, BuildURL: p.app.env.BuildURL, Deploys: p.isOnDeployBranch(ctx)}
	if requests.Refresh.Has(name) {
		request.Refresh = "terminal-" + rand.Text()
	}
	if !p.isCommitted(ctx, name, images.Graph.Image(name).Digest) {
		request.Commit += "-dirty"
		fmt.Fprintf(p.app.log, "The inputs of %s have uncommitted edits, so its image is not that of commit %.12s.\n", name, p.commit)
	}
	return images, request, nil
}

func (p *project) isCommitted(ctx context.Context, name, digest string) bool {
	committed, err := p.at(ctx, p.commit)
	if err != nil {
		return false
	}
	g, err := committed.Graph()
	return err == nil && g.Image(name) != nil && g.Image(name).Digest == digest
}

func (a *app) imageBuildCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "build NAME",
		Short: "Find an image of the present inputs, or run Packer",
		Long: `Print, as JSON, the AMIs of an image's present inputs. Packer runs only when there
are none, or when PIPELINE_GEN_REFRESH is "all" or names the image.`,
		Example: `  pipeline-gen image build web
  PIPELINE_GEN_REFRESH=web pipeline-gen image build web`,
		Args:              oneArgument,
		ValidArgsFunction: a.completeNames(true, false),
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			return a.either(ctx, func(j *job.Job) error { return j.BuildImage(ctx, args[0]) }, func(p *project) error {
				images, request, err := p.imageRequest(ctx, args[0])
				if err != nil {
					return err
				}
				for _, warning := range append(images.Graph.Warnings, p.CheckoutWarnings(ctx)...) {
					if warning.Image == request.Name {
						report.Warnings(a.log, report.Style{}, []string{warning.Text})
					}
				}
				outcome, err := images.Build(ctx, request)
				if err != nil {
					return err
				}
				return a.showSet(report.BuildResult(outcome), outcome.Set, outcome.Notes)
			})
		},
	}
}

func (a *app) showSet(result string, set image.Set, notes []notice.Warning) error {
	report.ImageText(a.log, result, set, notes)
	return report.JSON(a.stdout, set)
}

func (a *app) imageValidateCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "validate NAME",
		Short:             "Check an image's template, and build nothing",
		Example:           "  pipeline-gen image validate web",
		Args:              oneArgument,
		ValidArgsFunction: a.completeNames(true, false),
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			return a.either(ctx, func(j *job.Job) error { return j.ValidateImage(ctx, args[0]) }, func(p *project) error {
				images, request, err := p.imageRequest(ctx, args[0])
				if err != nil {
					return err
				}
				return images.Validate(ctx, request.Name)
			})
		},
	}
}

func (a *app) imagePublishCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "publish NAME",
		Short: "Move the published tag to an image's AMIs",
		Long: `Publish the AMIs that "image build" finds; under PIPELINE_GEN_REFRESH, the newest.
With --ami, adopt an untagged AMI under the present fingerprint, or go back to an
earlier one of this image. Every later plan sees the change.`,
		Example: `  pipeline-gen image publish web
  pipeline-gen image publish web --ami ami-0123456789abcdef0`,
		Args:              oneArgument,
		ValidArgsFunction: a.completeNames(true, false),
	}
	amis := command.Flags().StringSlice("ami", nil, "publish the AMI `ID`, also written REGION:ID or SOURCE=REGION:ID; may be repeated")
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		if err := a.onlyByHand(command, "ami"); err != nil {
			return err
		}
		return a.either(ctx, func(j *job.Job) error { return j.PublishImage(ctx, args[0]) }, func(p *project) error {
			images, request, err := p.imageRequest(ctx, args[0])
			if err != nil {
				return err
			}
			p.warnOffBranch("publishes")
			var publication image.Publication
			if len(*amis) > 0 {
				publication, err = images.Adopt(ctx, request, *amis)
			} else {
				publication, err = publishBuilt(ctx, images, request)
			}
			if err != nil {
				return err
			}
			return a.showSet("published", publication.Set, publication.Notes)
		})
	}
	return command
}

func publishBuilt(ctx context.Context, images *image.Service, request image.Request) (image.Publication, error) {
	newest, found, err := images.Newest(ctx, request.Name)
	chosen := newest
	if found && request.Refresh == "" {
		chosen, found, err = images.Find(ctx, request)
	}
	if err != nil {
		return image.Publication{}, err
	}
	if !found {
		return image.Publication{}, fmt.Errorf("image %s has no AMI of its present inputs.\nRun `%s` first, or adopt an existing AMI with --ami",
			request.Name, shell.Join("pipeline-gen", "image", "build", request.Name))
	}
	publication, err := images.Publish(ctx, request.Name, chosen.AMIs, nil)
	if newer := newest.AMIs[0]; newer != chosen.AMIs[0] && newest.PublishedAt.IsZero() {
		publication.Notes = append(publication.Notes, notice.NotNewest.With(report.AMIList([]record.AMI{newer})))
	}
	return publication, err
}
