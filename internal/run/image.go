package run

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"pipeline-gen/internal/image"
	"pipeline-gen/internal/ledger"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/report"
)

// ValidateImage checks an image's template, and builds nothing.
func (r *Runner) ValidateImage(ctx context.Context, name string) error {
	images, err := r.Images()
	if err != nil {
		return err
	}
	return withProblems(images.Validate(ctx, name), r.imageProblems(name))
}

// BuildImage finds or builds an image, and records its AMIs for the commands that follow.
func (r *Runner) BuildImage(ctx context.Context, name string) (none image.Set, _ error) {
	item, key := record.ImageItem(name), r.Ledger.Keys.Built(name)
	images, err := r.Images()
	if err != nil {
		return none, err
	}
	earlier, err := r.Ledger.Records(ctx).Built(name)
	if err != nil {
		return none, err
	}
	req, err := r.imageRequest(ctx, name, earlier)
	if err != nil {
		return none, err
	}
	r.Log.Section("Build image " + name)
	outcome, err := images.Build(ctx, req)
	if err = withProblems(err, r.imageProblems(name)); err != nil && earlier == nil {
		ctx, cancel := CleanupContext(ctx)
		defer cancel()
		return none, errors.Join(err, r.Ledger.Put(ctx, key, record.Built{Failed: true}))
	}
	if err == nil {
		err = r.Ledger.Put(ctx, key, record.Built{AMIs: outcome.Set.AMIs, MadeBy: outcome.Set.Build})
	}
	if err != nil {
		return none, err
	}
	status, result := record.StatusReused, report.BuildResult(outcome)
	if outcome.Built {
		status = record.StatusBuilt
	}
	// A retry that comes after the publish keeps showing the image as published.
	if claim, _ := r.Ledger.Claim(ctx, item); claim.IsSettled() && slices.Equal(claim.AMIs, outcome.Set.AMIs) {
		status, result = record.StatusPublished, "published"
	}
	r.Reporter.Progress(ctx, item, record.Progress{Status: status})
	return outcome.Set, r.Reporter.Image(ctx, result, outcome.Set, outcome.Notes)
}

func (r *Runner) imageRequest(ctx context.Context, name string, earlier *record.Built) (req image.Request, err error) {
	choice := r.Decision.OnImage(name)
	req = image.Request{Name: name, Commit: r.Commit, BuildURL: r.Ledger.Env.BuildURL, Refresh: choice.Refresh, Deploys: r.deploys()}
	// A Packer run that deletes the published AMI changes production by itself, so an older build may not make one.
	req.BeforeReplacing = func() error {
		claim, err := r.Ledger.Claim(ctx, record.ImageItem(name))
		if err != nil {
			return err
		}
		return claim.TakeOver(ctx)
	}
	switch {
	case earlier != nil && !earlier.Failed:
		req.Prefer = earlier.AMIs
	case choice.Restore:
		req.Prefer = choice.Known.AMIs
	}
	if choice.Parent != "" {
		req.Parent, err = r.ownSet(ctx, choice.Parent)
	}
	return req, err
}

// ownSet returns the AMIs that this build has chosen for an image, or nil where it leaves the image alone.
func (r *Runner) ownSet(ctx context.Context, name string) ([]record.AMI, error) {
	switch choice := r.Decision.OnImage(name); choice.Action {
	case record.Reuse:
		return choice.Known.AMIs, nil
	case record.Build:
		built, err := r.Ledger.Records(ctx).Built(name)
		if err != nil {
			return nil, err
		}
		if built == nil || built.Failed {
			return nil, fmt.Errorf("this build has not built image %s.\nRetry that job, then this one", name)
		}
		return built.AMIs, nil
	}
	return nil, nil
}

// PublishImage moves the `published` tag to the set that is recorded as built.
func (r *Runner) PublishImage(ctx context.Context, name string) error {
	item := record.ImageItem(name)
	if !r.deploys() || r.Decision.OnImage(name).Action != record.Build {
		return r.errNotDeploying("publish", name)
	}
	claim, err := r.Ledger.Claim(ctx, item)
	if err != nil {
		return err
	}
	amis, err := r.ownSet(ctx, name)
	if err != nil {
		return err
	}
	if claim.IsSettled() && slices.Equal(claim.AMIs, amis) {
		fmt.Fprintf(r.Log, "This build has already published %s.\n", name)
	} else if err := r.moveTag(ctx, name, "", amis, claim); err != nil {
		return err
	}
	r.Reporter.Progress(ctx, item, record.Progress{Status: record.StatusPublished})
	return nil
}

// moveTag moves a channel's tag or, for "", the published one.
func (r *Runner) moveTag(ctx context.Context, name, channel string, amis []record.AMI, claim *ledger.Claim) error {
	images, err := r.Images()
	if err != nil {
		return err
	}
	if err := claim.TakeOver(ctx); err != nil {
		return err
	}
	if err := claim.StartPublish(ctx, amis); err != nil {
		return err
	}
	verb, result := "Publish", "published"
	if channel != "" {
		verb, result = "Promote", "promoted to channel "+channel
	}
	r.Log.Section(verb + " image " + name)
	publication, err := images.Publish(ctx, name, channel, amis, claim.Replaces)
	if err != nil {
		return err
	}
	if err := claim.Settle(ctx); err != nil {
		return err
	}
	return r.Reporter.Image(ctx, result, publication.Set, publication.Notes)
}
