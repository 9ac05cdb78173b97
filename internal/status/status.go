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
	"pipeline-gen/internal/image"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/report"
	"pipeline-gen/internal/selection"
)

const needsHistory = "set " + buildkite.TokenVariables + ", and pass --pipeline ORG/PIPELINE"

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
	next, claims, err := deployHistory(ctx, p)
	if err != nil {
		status.Warnings = append(status.Warnings, fmt.Sprintf("Applies and pending changes are not shown: %v.", err))
	}

	for _, stack := range images.Graph.Stacks {
		row := report.StackStatus{Name: stack.Name, State: "unknown", Pending: []string{}}
		if claim := claims[record.StackItem(stack.Name)]; claim != nil {
			row.LastApply, row.Launched = claim.LastApply, claim.Launched
		}
		if next != nil && row.LastApply == nil {
			if claim := claims[record.StackItem(next.OnStack(stack.Name).Was)]; claim != nil {
				row.LastApply = claim.LastApply
			}
		}
		row.Frozen = stack.Settings.Frozen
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

	for _, orphan := range cmp.Or(next, &record.Decision{}).Orphans {
		row := report.StackStatus{Name: orphan.Name, State: "orphaned", Pending: []string{fmt.Sprintf("its code is gone, and was last in commit %.12s", orphan.Commit)}}
		if claim := claims[record.StackItem(orphan.Name)]; claim != nil {
			row.LastApply = claim.LastApply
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

// deployHistory returns what a push would select now, which is what is pending, and each stack's latest claim.
func deployHistory(ctx context.Context, p *checkout.Project) (*record.Decision, map[record.Item]*record.Claim, error) {
	past, err := p.History()
	if err != nil || past == nil {
		return nil, nil, cmp.Or(err, errors.New(needsHistory))
	}
	g, err := p.Graph()
	if err != nil {
		return nil, nil, err
	}
	next, err := p.Selector(past, buildkite.Env{}, func(string) string { return "" }).Decide(ctx, selection.Options{Branch: past.DeployBranch})
	if err != nil {
		return nil, nil, err
	}
	var items []record.Item
	for _, stack := range g.Stacks {
		if stack.IsPlanned() {
			items = append(items, record.StackItem(stack.Name))
		}
		if was := next.OnStack(stack.Name).Was; was != "" {
			items = append(items, record.StackItem(was))
		}
	}
	for _, orphan := range next.Orphans {
		items = append(items, record.StackItem(orphan.Name))
	}
	claims, err := past.LatestClaims(ctx, past.DeployBranch, items)
	if err != nil {
		return nil, nil, err
	}
	return next, claims, nil
}
