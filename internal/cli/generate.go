package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"

	"github.com/spf13/cobra"

	"pipeline-gen/internal/buildkite"
	"pipeline-gen/internal/config"
	"pipeline-gen/internal/job"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/report"
)

// selectionFlags are those that generate and explain share.
type selectionFlags struct {
	job.Selection
	commit   string
	worktree bool
}

func addSelectionFlags(command *cobra.Command) *selectionFlags {
	var s selectionFlags
	flags := command.Flags()
	flags.StringVar(&s.Branch, "branch", "", "decide as for a build of the branch `NAME` (default: the build's, or the one checked out)")
	flags.StringVar(&s.commit, "commit", "", "decide for the commit `REV` (default: the build's, or HEAD)")
	flags.StringVar(&s.Base, "base", "", "compare with exactly the commit `REV`, and ask no history")
	flags.BoolVar(&s.All, "all", false, "select every image and stack")
	return &s
}

func (a *app) withSelection(ctx context.Context, s *selectionFlags, work func(*project, *job.Job) error) error {
	v := atCommit(cmp.Or(s.commit, a.env.Commit, "HEAD"))
	if s.worktree {
		v = view{rev: "HEAD", worktree: true}
	}
	return a.withProject(ctx, v, func(p *project) error {
		if s.Branch = cmp.Or(s.Branch, a.env.Branch); s.Branch == "" {
			s.Branch = p.repo.CurrentBranch()
		}
		if !s.worktree && v.rev == "HEAD" && !a.env.InJob() && p.configIsEdited() {
			fmt.Fprintln(a.log, "The configuration has uncommitted edits, which are not read. `pipeline-gen explain --worktree` includes them.")
		}
		j, err := p.job()
		if err != nil {
			return err
		}
		return work(p, j)
	})
}

func (p *project) configIsEdited() bool {
	saved, err := config.Load(os.DirFS(p.root))
	// A sparse checkout may lack the file.
	return err != nil || saved.File != "" && !reflect.DeepEqual(saved, p.Config())
}

func (a *app) generateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "generate",
		Short: "Print or upload the pipeline for a commit",
		Long: `Print the steps that a commit needs, ready for "buildkite-agent pipeline upload".
It reads the commit, not the work tree, and runs neither Terraform nor Packer.`,
		Example: `  pipeline-gen generate --branch main --all
  pipeline-gen generate --upload
  pipeline-gen generate | buildkite-agent pipeline upload`,
		Args: cobra.NoArgs,
	}
	selection := addSelectionFlags(command)
	upload := command.Flags().Bool("upload", false, "add the steps to the running build")
	command.RunE = func(command *cobra.Command, _ []string) error {
		ctx := command.Context()
		if *upload && !a.env.InJob() {
			return errors.New("--upload works only in a Buildkite job.\nLeave it out to print the pipeline")
		}
		keys := record.Keys{Project: "pipeline-gen"}
		err := a.withSelection(ctx, selection, func(_ *project, j *job.Job) error {
			if keys = j.Keys; *upload {
				return j.Upload(ctx, selection.Selection)
			}
			return j.Print(ctx, selection.Selection, a.stdout)
		})
		if err != nil && a.env.InJob() {
			// The error itself is about to be printed, and says more than a failure to show it would.
			_ = job.ReportGenerateFailure(ctx, buildkite.Agent{}, keys, err)
		}
		return err
	}
	return command
}

func (a *app) explainCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "explain [NAME]",
		Short: "Show every image and stack, selected or not, and why",
		Long: `Show what generate would select, and why. With a name, also list that image's or
stack's inputs, each with the file and line that names it.`,
		Example: `  pipeline-gen explain --base HEAD~1
  pipeline-gen explain --worktree --base HEAD    # what do my edits affect?
  pipeline-gen explain stacks/web
  pipeline-gen explain --all --format commands   # what to run by hand, in order`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeNames(true, true),
	}
	selection := addSelectionFlags(command)
	command.Flags().BoolVar(&selection.worktree, "worktree", false, "include uncommitted edits and untracked files")
	a.pipelineFlag(command)
	format := formatFlag(command, "text", "json", "commands", "mermaid")
	command.RunE = func(command *cobra.Command, args []string) error {
		if selection.worktree && selection.commit != "" {
			return usageError(command, errors.New("--worktree lays edits over HEAD, so it cannot take --commit"))
		}
		if len(args) > 0 && format.value != "text" && format.value != "json" {
			return usageError(command, fmt.Errorf("--format %s covers the whole project, so it takes no name", format.value))
		}
		return a.withSelection(command.Context(), selection, func(p *project, j *job.Job) error {
			explanation, err := p.explain(command.Context(), j, selection.Selection, args)
			if err != nil {
				return err
			}
			switch format.value {
			case "json":
				return report.JSON(a.stdout, explanation)
			case "commands":
				explanation.Commands(a.stdout, a.dir)
			case "mermaid":
				explanation.Mermaid(a.stdout)
			default:
				explanation.Text(a.stdout, a.style)
			}
			return nil
		})
	}
	return command
}

func (p *project) explain(ctx context.Context, j *job.Job, selection job.Selection, args []string) (report.Explanation, error) {
	g, err := p.Graph()
	if err != nil {
		return report.Explanation{}, err
	}
	name := ""
	if len(args) > 0 {
		if name, err = p.match(g, args[0], "image or stack", slices.Concat(imageNames(g), stackNames(g))); err != nil {
			return report.Explanation{}, err
		}
	}
	g.Warnings = append(g.Warnings, p.CheckoutWarnings(ctx)...)
	decision, err := j.Decide(ctx, selection)
	if err != nil {
		return report.Explanation{}, err
	}
	return report.Explain(g, decision, name), nil
}
