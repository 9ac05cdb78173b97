package job

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"pipeline-gen/internal/image"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/report"
)

// ValidateImage checks an image's template, and builds nothing.
func (j *Job) ValidateImage(ctx context.Context, name string) error {
	return j.attend(ctx, imageTopic(name), "validation failed", func() error {
		images, err := j.Images()
		if err != nil {
			return err
		}
		if err := images.Validate(ctx, name); err != nil {
			return err
		}
		j.passed(ctx, imageTopic(name), "valid", j.Env.Retried)
		j.progress(ctx, record.ImageItem(name), record.StatusValid, record.Counts{})
		return nil
	})
}

// passed replaces the annotation of an earlier failure, where there may be one.
func (j *Job) passed(ctx context.Context, on topic, result string, mayHaveFailed bool) {
	if mayHaveFailed {
		j.mention(ctx, on, report.Passed(on.item.Name, result))
	}
}

// BuildImage finds or builds an image, and records its AMIs for the build's later jobs.
func (j *Job) BuildImage(ctx context.Context, name string) error {
	return j.attend(ctx, imageTopic(name), "the image was not built", func() error {
		images, err := j.Images()
		if err != nil {
			return err
		}
		earlier, err := j.records(ctx).Built(name)
		if err != nil {
			return err
		}
		request, err := j.imageRequest(ctx, name, earlier)
		if err != nil {
			return err
		}
		j.Log.Section("Build image " + name)
		outcome, err := images.Build(ctx, request)
		if err != nil {
			if earlier != nil {
				return err
			}
			ctx, cancel := lastWords(ctx)
			defer cancel()
			return errors.Join(err, j.store(ctx, j.Keys.Built(name), record.Built{Failed: true}))
		}
		if err := j.store(ctx, j.Keys.Built(name), record.Built{AMIs: outcome.Set.AMIs, MadeBy: outcome.Set.Build}); err != nil {
			return err
		}

		var artifact bytes.Buffer
		if err := report.JSON(&artifact, outcome.Set); err != nil {
			return err
		}
		if err := j.Agent.UploadArtifact(ctx, "image-"+j.Keys.ID(name)+".json", artifact.Bytes()); err != nil {
			return err
		}
		status := record.StatusReused
		if outcome.Built {
			status = record.StatusBuilt
		}
		result := report.BuildResult(outcome)
		// This may be a retry, after the publish.
		if own, _ := j.records(ctx).Claim(record.ImageItem(name)); own.IsSettled() && slices.Equal(own.AMIs, outcome.Set.AMIs) {
			status, result = record.StatusPublished, "published"
		}
		j.showImage(ctx, status, result, outcome.Set, outcome.Notes)
		return nil
	})
}

func (j *Job) showImage(ctx context.Context, status record.Status, result string, set image.Set, notes []notice.Warning) {
	report.ImageText(j.Log, result, set, notes)
	j.mention(ctx, imageTopic(set.Image), report.Image(result, set, notes))
	j.progress(ctx, record.ImageItem(set.Image), status, record.Counts{})
}

func (j *Job) imageChoice(name string) record.Image {
	if j.decision != nil {
		if choice := j.decision.Image(name); choice != nil {
			return *choice
		}
	}
	return record.Image{}
}

func (j *Job) imageRequest(ctx context.Context, name string, earlier *record.Built) (request image.Request, err error) {
	choice := j.imageChoice(name)
	request = image.Request{Name: name, Commit: j.Commit, BuildURL: j.Env.BuildURL, Refresh: choice.Refresh, Deploys: j.deploys()}
	if j.deploys() {
		// Such a Packer run changes production by itself, so an older build may not make one.
		request.BeforeReplacing = func() error {
			_, err := j.latestClaim(ctx, record.ImageItem(name), nil)
			return err
		}
	}
	switch {
	case earlier != nil && !earlier.Failed:
		request.Prefer = earlier.AMIs
	case choice.Restore:
		request.Prefer = choice.Known.AMIs
	}
	if choice.Parent != "" {
		request.Parent, err = j.ownSet(ctx, choice.Parent)
	}
	return request, err
}

// ownSet returns the AMIs that this build has chosen for an image, or nil where it leaves the image alone.
func (j *Job) ownSet(ctx context.Context, name string) ([]record.AMI, error) {
	switch choice := j.imageChoice(name); choice.Action {
	case record.Reuse:
		return choice.Known.AMIs, nil
	case record.Build:
		built, err := j.records(ctx).Built(name)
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

// PublishImage moves the `published` tag to the set that this build chose.
func (j *Job) PublishImage(ctx context.Context, name string) error {
	item := record.ImageItem(name)
	return j.attend(ctx, imageTopic(name), "the image was not published", func() error {
		if !j.deploys() || j.imageChoice(name).Action != record.Build {
			return j.errNotDeploying("publish", name)
		}
		own, err := j.records(ctx).Claim(item)
		if err != nil {
			return err
		}
		amis, err := j.ownSet(ctx, name)
		if err != nil {
			return err
		}
		if own.IsSettled() && slices.Equal(own.AMIs, amis) {
			fmt.Fprintf(j.Log, "This build has already published %s.\n", name)
			j.progress(ctx, item, record.StatusPublished, record.Counts{})
			return nil
		}
		images, err := j.Images()
		if err != nil {
			return err
		}
		claim, err := j.latestClaim(ctx, item, own)
		if err != nil {
			return err
		}

		// A publish that died may have left the tag on the set before it too.
		previous := claim.AMIs
		if claim.Phase == record.Started {
			previous = slices.Concat(previous, claim.Replaces)
		}
		slices.SortFunc(previous, func(a, b record.AMI) int { return cmp.Compare(a.ID, b.ID) })
		claim.AMIs, claim.Replaces = amis, slices.Compact(previous)
		if err := j.claim(ctx, item, &claim, record.Started); err != nil {
			return err
		}
		j.Log.Section("Publish image " + name)
		publication, err := images.Publish(ctx, name, amis, claim.Replaces)
		if err != nil {
			return err
		}
		if err := j.claim(ctx, item, &claim, record.Settled); err != nil {
			return err
		}
		j.showImage(ctx, record.StatusPublished, "published", publication.Set, publication.Notes)
		return nil
	})
}
