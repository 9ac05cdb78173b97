package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"pipeline-gen/internal/checkout"
	"pipeline-gen/internal/image"
	"pipeline-gen/internal/pipeline"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/report"
	"pipeline-gen/internal/status"
)

func (a *app) imageCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "image", Short: "Build, publish, list, revoke and prune images",
		Args: knownSubcommand, SuggestionsMinimumDistance: 2,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(
		a.imageBuildCommand(), a.imageValidateCommand(), a.imagePublishCommand(),
		a.imageListCommand(), a.imageRevokeCommand(), a.imagePruneCommand(),
	)
	return command
}

func (a *app) imageBuildCommand() *cobra.Command {
	command := a.step(pipeline.ImageBuild, &cobra.Command{
		Use:   "build NAME",
		Short: "Find an image of the present inputs, or run Packer",
		Long: `Print, as JSON, the AMIs of an image's present inputs. Packer runs only when there
are none, or when PIPELINE_GEN_REFRESH is "all", names the image, or is "stale" and
the image is.`,
		Example: `  pipeline-gen image build web
  PIPELINE_GEN_REFRESH=web pipeline-gen image build web`,
	})
	a.addNoLedgerFlag(command)
	return command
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
earlier one of this image. Every later plan sees the change.

With --channel, move that channel instead: to the published AMIs, or to those of --ami.`,
		Example: `  pipeline-gen image publish web
  pipeline-gen image publish web --ami ami-0123456789abcdef0
  pipeline-gen image publish web --channel production`,
	})
	command.Flags().StringSliceVar(&a.flags.AMIs, "ami", nil, "publish the AMI `ID`, also written REGION:ID or SOURCE=REGION:ID; may be repeated")
	command.Flags().StringVar(&a.flags.Channel, "channel", "", "move the channel `NAME`, and leave the published tag")
	command.Flags().BoolVar(&a.flags.Build, "build", false, "first do as \"image build\" does")
	command.MarkFlagsMutuallyExclusive("build", "ami")
	command.MarkFlagsMutuallyExclusive("build", "channel")
	a.addNoLedgerFlag(command)
	return command
}

func (a *app) withImages(command *cobra.Command, work func(*image.Service) error) error {
	return a.With(command.Context(), a.CheckedOut(), func(p *checkout.Project) error {
		images, err := p.Images()
		if err != nil {
			return err
		}
		return work(images)
	})
}

func (a *app) imageRevokeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "revoke ID",
		Short: "Never use an AMI again, nor those built from it",
		Long: `Mark an AMI's whole set, and every set built from it, as revoked. None is reused,
published or applied again. Running instances are left alone, and their stacks are named.`,
		Example: `  pipeline-gen image revoke ami-0123456789abcdef0
  pipeline-gen image revoke eu-west-1:ami-0123456789abcdef0`,
		Args: oneArgument,
		RunE: a.inProject(func(ctx context.Context, p *checkout.Project, args []string) error {
			images, err := p.Images()
			if err != nil {
				return err
			}
			revocation, err := images.Revoke(ctx, args[0])
			if err != nil {
				return err
			}
			runners, unknown := status.Runners(ctx, p)
			for _, set := range revocation.Revoked {
				fmt.Fprintf(a.Stdout, "Revoked %s: %s\n", report.Printable(set.Image), report.AMIList(set.AMIs))
				if stacks := runners(set); len(stacks) > 0 {
					fmt.Fprintf(a.Stdout, "  still run by %s\n", report.Printable(strings.Join(stacks, ", ")))
				}
			}
			for _, advice := range revocation.Advice {
				fmt.Fprintln(a.Log, advice)
			}
			report.Warnings(a.Log, report.Style{}, unknown)
			return nil
		}),
	}
	a.pipelineFlag(command)
	return command
}

func (a *app) imageListCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "list [NAME]",
		Short: "List the project's AMIs, where they come from, and which stacks run them",
		Example: `  pipeline-gen image list web
  pipeline-gen image list --from ami-0123456789abcdef0   # are we exposed?`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeNames(checkout.Images),
	}
	a.pipelineFlag(command)
	from := command.Flags().String("from", "", "keep the set that has the `AMI`, and those that descend from it")
	format := formatFlag(command, "table", "json")
	command.RunE = a.inProject(func(ctx context.Context, p *checkout.Project, args []string) error {
		images, err := p.Images()
		if err != nil {
			return err
		}
		sets, err := images.List(ctx, cmp.Or(args...), *from)
		if err != nil {
			return err
		}
		runners, unknown := status.Runners(ctx, p)
		for i := range sets {
			sets[i].Stacks = runners(sets[i].Set)
		}
		if *from != "" {
			all, err := images.List(ctx, cmp.Or(args...), "")
			if err != nil {
				return err
			}
			if ids := image.Untraced(all); len(ids) > 0 {
				unknown = append(unknown, "These may descend from it too, since their base is not known: "+strings.Join(record.Abridge(ids, 10), ", ")+".")
			}
		}
		report.Warnings(a.Log, report.Style{}, unknown)
		if format.value == "json" {
			return report.JSON(a.Stdout, map[string]any{"sets": sets})
		}
		report.Sets(a.Stdout, sets, time.Now())
		if len(sets) == 0 {
			fmt.Fprintln(a.Log, "There is no such set.")
		}
		return nil
	})
	return command
}

func (a *app) imagePruneCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "prune",
		Short: "List, or with --yes delete, the project's old AMIs",
		Long: `List the project's AMIs, and which are old. With --yes, deregister those and delete
their snapshots. Kept are the published one and each channel's, the last --keep of each,
any younger than --older-than, and any that is in use, named by an SSM parameter, or
shared with another account.`,
		Example: `  pipeline-gen image prune
  pipeline-gen image prune --keep 5 --older-than 60d --yes`,
		Args: cobra.NoArgs,
	}
	olderThan := age(30 * day)
	keep := command.Flags().Int("keep", 3, "keep the last `N` published sets of each image")
	command.Flags().Var(&olderThan, "older-than", "keep whatever is younger than this")
	includeShared := command.Flags().Bool("include-shared", false, "keep a shared AMI only if some account has launched it within --older-than")
	yes := command.Flags().Bool("yes", false, "delete, rather than only list")
	format := formatFlag(command, "table", "json")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if *keep < 0 {
			return usageError(command, errors.New("--keep cannot be negative"))
		}
		return a.withImages(command, func(images *image.Service) error {
			verdicts, err := images.Prune(command.Context(), image.PruneOptions{
				Keep: *keep, OlderThan: time.Duration(olderThan), IncludeShared: *includeShared, Delete: *yes,
			})
			if err != nil && len(verdicts) == 0 {
				return err
			}
			if format.value == "json" {
				return errors.Join(err, report.JSON(a.Stdout, append([]image.Verdict{}, verdicts...)))
			}
			if old := report.Verdicts(a.Stdout, verdicts, time.Now()); len(verdicts) == 0 {
				fmt.Fprintf(a.Log, "Project %s has no AMIs.\n", images.Project)
			} else if old > 0 && !*yes {
				fmt.Fprintln(a.Log, "Nothing was deleted. Add --yes to delete those marked old.")
			}
			return err
		})
	}
	return command
}
