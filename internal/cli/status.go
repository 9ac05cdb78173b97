package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"pipeline-gen/internal/buildkite"
	"pipeline-gen/internal/job"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/report"
)

const needsHistory = "set " + buildkite.TokenVariable + " and pass --pipeline ORG/PIPELINE"

// pipelineFlag names the pipeline in a terminal, where Buildkite's variables do not.
func (a *app) pipelineFlag(command *cobra.Command) {
	command.Flags().Func("pipeline", "the Buildkite pipeline, as `ORG/PIPELINE` (default: from BUILDKITE_ORGANIZATION_SLUG and BUILDKITE_PIPELINE_SLUG)", func(value string) error {
		parts := strings.Split(strings.Trim(strings.TrimPrefix(value, "https://buildkite.com"), "/"), "/")
		if len(parts) != 2 {
			return errors.New("write ORG/PIPELINE, as in the pipeline's URL")
		}
		a.env.Organization, a.env.Pipeline = parts[0], parts[1]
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
		return a.withProject(ctx, atCommit("HEAD"), func(p *project) error {
			status, err := p.status(ctx)
			if err != nil {
				return err
			}
			if format.value == "json" {
				return report.JSON(a.stdout, status)
			}
			status.Text(a.stdout, time.Now())
			report.Warnings(a.log, report.Style{}, status.Warnings)
			return nil
		})
	}
	return command
}

// atDeployBranch returns the project at the newest commit of its deploy branch that can be had.
func (p *project) atDeployBranch(ctx context.Context) (*project, error) {
	for _, fetch := range []bool{true, false} {
		if tip, err := p.repo.BranchTip(ctx, p.deployBranch(), fetch); err == nil {
			return p.at(ctx, tip)
		}
	}
	return p, nil
}

func (p *project) status(ctx context.Context) (report.Status, error) {
	p, err := p.atDeployBranch(ctx)
	if err != nil {
		return report.Status{}, err
	}
	images, err := p.imageService()
	if err != nil {
		return report.Status{}, err
	}
	status := report.Status{Commit: p.commit, Stacks: []report.StackStatus{}, Images: []report.ImageStatus{}, Warnings: []string{}}
	next, claims, err := p.deployHistory(ctx)
	if err != nil {
		status.Warnings = append(status.Warnings, fmt.Sprintf("Applies and pending changes are not shown: %v.", err))
	}

	for _, stack := range images.Graph.Stacks {
		row := report.StackStatus{Name: stack.Name, State: "unknown", Pending: []string{}}
		if claim := claims[record.StackItem(stack.Name)]; claim != nil {
			row.LastApply = claim.LastApply
		}
		switch {
		case !stack.IsPlanned():
			row.State = "manual"
		case next != nil && next.Stack(stack.Name) != nil:
			row.State, row.Pending = "pending", notice.Texts(next.Stack(stack.Name).Reasons)
		case next != nil:
			row.State = "current"
		}
		status.Stacks = append(status.Stacks, row)
	}

	var lookupErr error
	for _, image := range images.Graph.Images {
		row := report.ImageStatus{Name: image.Name, State: "unknown", Pending: []string{}}
		if next != nil && next.Image(image.Name).HasStep() {
			row.Pending = notice.Texts(next.Image(image.Name).Reasons)
		}
		// One failure is likely to be every lookup's, and each may be slow.
		if lookupErr == nil {
			set, found, err := images.Published(ctx, image.Name)
			if lookupErr = err; found {
				row.Published = &set
			}
		}
		switch {
		case lookupErr != nil:
		case row.Published == nil:
			row.State = "unpublished"
		case row.Published.Revoked:
			row.State = "revoked"
		case next == nil:
			row.State = "published"
		case len(row.Pending) > 0:
			row.State = "pending"
		default:
			row.State = "current"
		}
		status.Images = append(status.Images, row)
	}
	if lookupErr != nil {
		status.Warnings = append(status.Warnings, "Published AMIs are not shown: "+strings.ReplaceAll(report.Sentence(lookupErr), "\n", " "))
	}
	return status, nil
}

// deployHistory returns what a push would select now, which is what is pending, and each stack's latest claim.
func (p *project) deployHistory(ctx context.Context) (*record.Decision, map[record.Item]*record.Claim, error) {
	j, err := p.job()
	if err != nil || j.History == nil {
		return nil, nil, cmp.Or(err, errors.New(needsHistory))
	}
	g, err := p.Graph()
	if err != nil {
		return nil, nil, err
	}
	var items []record.Item
	for _, stack := range g.Stacks {
		if stack.IsPlanned() {
			items = append(items, record.StackItem(stack.Name))
		}
	}
	claims, err := j.History.LatestClaims(ctx, j.DeployBranch, items)
	if err != nil {
		return nil, nil, err
	}
	j.Env, j.Getenv = buildkite.Env{}, func(string) string { return "" }
	next, err := j.Decide(ctx, job.Selection{Branch: j.DeployBranch})
	return next, claims, err
}
