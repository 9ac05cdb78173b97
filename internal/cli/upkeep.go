package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"pipeline-gen/internal/checkout"
	"pipeline-gen/internal/image"
	"pipeline-gen/internal/report"
)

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
	return &cobra.Command{
		Use:   "revoke ID",
		Short: "Never use an AMI again, nor those built from it",
		Long: `Mark an AMI's whole set, and every set built from it, as revoked. None is reused,
published or applied again. Running instances are left alone.`,
		Example: `  pipeline-gen image revoke ami-0123456789abcdef0
  pipeline-gen image revoke eu-west-1:ami-0123456789abcdef0`,
		Args: oneArgument,
		RunE: func(command *cobra.Command, args []string) error {
			return a.withImages(command, func(images *image.Service) error {
				revocation, err := images.Revoke(command.Context(), args[0])
				for _, set := range revocation.Revoked {
					fmt.Fprintf(a.Stdout, "Revoked %s: %s\n", report.Printable(set.Image), report.AMIList(set.AMIs))
				}
				for _, advice := range revocation.Advice {
					fmt.Fprintln(a.Log, advice)
				}
				return err
			})
		},
	}
}

func (a *app) imagePruneCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "prune",
		Short: "List, or with --yes delete, the project's old AMIs",
		Long: `List the project's AMIs, and which are old. With --yes, deregister those and delete
their snapshots. Kept are the published one, the last --keep that were published,
any younger than --older-than, and any that is in use or shared with another account.`,
		Example: `  pipeline-gen image prune
  pipeline-gen image prune --keep 5 --older-than 60d --yes`,
		Args: cobra.NoArgs,
	}
	olderThan := age(30 * day)
	keep := command.Flags().Int("keep", 3, "keep the last `N` published sets of each image")
	command.Flags().Var(&olderThan, "older-than", "keep whatever is younger than this")
	yes := command.Flags().Bool("yes", false, "delete, rather than only list")
	format := formatFlag(command, "table", "json")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if *keep < 0 {
			return usageError(command, errors.New("--keep cannot be negative"))
		}
		return a.withImages(command, func(images *image.Service) error {
			verdicts, err := images.Prune(command.Context(), image.PruneOptions{Keep: *keep, OlderThan: time.Duration(olderThan), Delete: *yes})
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
