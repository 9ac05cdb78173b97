// Package status finds what is deployed.
package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"pipeline-gen/internal/buildkite"
	"pipeline-gen/internal/checkout"
	"pipeline-gen/internal/decide"
	"pipeline-gen/internal/image"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/report"
	"pipeline-gen/internal/selection"
)

const needsHistory = "set " + buildkite.TokenVariables + ", and pass --pipeline ORG/PIPELINE, or keep the `ledger` in S3"

// Read returns what is deployed, and what the deploy branch has pending. What cannot be asked is a warning.
func Read(ctx context.Context, p *checkout.Project) (report.Status, error) {
	p, err := atDeployBranch(ctx, p)
	if err != nil {
		return report.Status{}, err
	}
	images, err := p.Images()
	if err != nil {
		return report.Status{}, err
	}
	status := report.Status{Commit: p.Commit, Stacks: []report.StackStatus{}, Images: []report.ImageStatus{}, Warnings: []string{}}
	next, err := nextPush(ctx, p)
	if err != nil {
		status.Warnings = append(status.Warnings, fmt.Sprintf("Applies and pending changes are not shown: %v.", err))
	}
	known := next.Read != nil
	ids, _ := decide.IDs(decide.Facts{Graph: images.Graph, Ledger: next.Read})
	for _, stack := range images.Graph.Stacks {
		entry := next.Read.Entry(ids[stack.Name])
		row := report.StackStatus{Name: stack.Name, State: "unknown", Pending: []string{}, LastApply: entry.LastApply, Launched: entry.Launched, Frozen: stack.Settings.Frozen}
		switch {
		case !stack.IsPlanned():
			row.State = "manual"
		case known && next.Task(record.StackItem(stack.Name)) != nil:
			row.State, row.Pending = "pending", notice.Texts(next.On(record.StackItem(stack.Name)).Reasons)
		case known:
			row.State = "current"
		}
		status.Stacks = append(status.Stacks, row)
	}
	for _, orphan := range next.Orphans {
		status.Stacks = append(status.Stacks, report.StackStatus{
			Name: orphan.Name, State: "orphaned", LastApply: next.Read.Entry(orphan.ID).LastApply,
			Pending: []string{fmt.Sprintf("its code is gone, and was last in commit %.12s", orphan.Commit)},
		})
	}
	var lookupErr error
	for _, image := range images.Graph.Images {
		row := report.ImageStatus{Name: image.Name, State: "unknown", Pending: []string{}}
		if task := next.On(record.ImageItem(image.Name)); task.HasStep() {
			row.Pending = notice.Texts(task.Reasons)
		}
		// One failure is likely to be every lookup's, and each may be slow.
		if lookupErr == nil {
			lookupErr = readSets(ctx, images, &row)
		}
		if lookupErr == nil {
			why, _, err := images.Staleness(ctx, image.Name)
			if row.Stale = why.Text; err != nil {
				status.Warnings = append(status.Warnings, fmt.Sprintf("Whether %s is stale is not shown: %s", image.Name, strings.ReplaceAll(report.Sentence(err), "\n", " ")))
			}
		}
		switch {
		case lookupErr != nil:
		case row.Published == nil:
			row.State = "unpublished"
		case row.Published.Revoked:
			row.State = "revoked"
		case !known:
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

// readSets finds the set that is published, and that of each channel.
func readSets(ctx context.Context, images *image.Service, row *report.ImageStatus) (err error) {
	find := func(channel string) (*image.Set, error) {
		set, found, err := images.InChannel(ctx, row.Name, channel)
		if !found {
			return nil, err
		}
		return &set, nil
	}
	row.Published, err = find("")
	row.Channels = map[string]*image.Set{}
	for _, channel := range images.Graph.Image(row.Name).Channels {
		if err == nil {
			row.Channels[channel.Name], err = find(channel.Name)
		}
	}
	return err
}

// atDeployBranch returns the project at the newest commit of its deploy branch that can be had.
func atDeployBranch(ctx context.Context, p *checkout.Project) (*checkout.Project, error) {
	for _, fetch := range []bool{true, false} {
		if tip, err := p.Repo.BranchTip(ctx, p.DeployBranch(), fetch); err == nil {
			return p.At(ctx, tip)
		}
	}
	return p, nil
}

// nextPush returns what a push would do now, which is what is pending. After an error it has no tasks and no ledger.
func nextPush(ctx context.Context, p *checkout.Project) (selection.Result, error) {
	none := selection.Result{Decision: &record.Decision{}}
	past, err := p.History()
	if err != nil || past == nil && !p.Config().Ledger.InS3() {
		return none, cmp.Or(err, errors.New(needsHistory))
	}
	next, err := p.Selector(past, buildkite.Env{}, func(string) string { return "" }).Decide(ctx, selection.Options{Branch: p.DeployBranch()})
	if err == nil && next.Read == nil {
		err = errors.New(strings.TrimSuffix(next.Warnings[0], "."))
	}
	if err != nil {
		return none, err
	}
	return next, nil
}
