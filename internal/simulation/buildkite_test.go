package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"pipeline-gen/internal/buildkite"
	"pipeline-gen/internal/testkit/fakebk"
)

// agent is a job's job.Agent. A write can fail before it is made, or lose its reply after.
type agent struct{ *process }

func (a agent) Get(ctx context.Context, buildID, key string) (string, error) {
	if err := a.reach(ctx, metaDataGet); err != nil {
		return "", err
	}
	if buildID != "" {
		return a.bk.BuildByID(buildID).MetaData[key], nil
	}
	return a.job.Build.MetaData[key], nil
}

func (a agent) Set(ctx context.Context, key, value string) error {
	if err := a.reach(ctx, metaDataSet); err != nil {
		return err
	}
	if err := a.job.Build.SetMetaData(key, a.redact(value)); err != nil {
		return a.refused(err)
	}
	return a.reach(ctx, metaDataSetReply)
}

func (a agent) Keys(ctx context.Context) ([]string, error) {
	if err := a.reach(ctx, metaDataKeys); err != nil {
		return nil, err
	}
	metaData := a.job.Build.MetaData
	return slices.AppendSeq(make([]string, 0, len(metaData)), maps.Keys(metaData)), nil
}

func (a agent) Annotate(ctx context.Context, note buildkite.Annotation) error {
	if err := a.reach(ctx, annotate); err != nil {
		return err
	}
	return a.refused(a.job.Build.Annotate(fakebk.Annotation(note)))
}

func (a agent) UploadPipeline(ctx context.Context, text []byte) error {
	if err := a.reach(ctx, upload); err != nil {
		return err
	}
	if err := a.job.Upload(parse(text)); err != nil && strings.Contains(err.Error(), "has already been used by another step") {
		// Buildkite does not document its words for this.
		return errors.New("422 Unprocessable Entity")
	} else if err != nil {
		return a.refused(err)
	}
	return a.reach(ctx, uploadReply)
}

// parsed holds the short pipelines, which are few and come again and again.
var parsed sync.Map

func parse(text []byte) []fakebk.Step {
	if steps, known := parsed.Load(string(text)); known {
		return steps.([]fakebk.Step)
	}
	steps := must(fakebk.Parse(text))
	if len(steps) <= 2 {
		parsed.Store(string(text), steps)
	}
	return steps
}

func (a agent) HasStep(_ context.Context, key string) bool { return a.job.Build.HasStep(key) }

func (a agent) UploadArtifact(ctx context.Context, name string, content []byte) error {
	if err := a.reach(ctx, artifactUpload); err != nil {
		return err
	}
	_, err := a.job.AddArtifact(name, content)
	return a.refused(err)
}

func (a agent) DownloadArtifact(ctx context.Context, jobID, name string) ([]byte, error) {
	if err := a.reach(ctx, artifactDownload); err != nil {
		return nil, err
	}
	found := must(a.job.Build.Artifacts(fakebk.Search{Path: name, Step: jobID, IncludeRetriedJobs: true}))
	if len(found) != 1 {
		return nil, a.refused(fmt.Errorf("job %s has %d artifacts named %s", jobID, len(found), name))
	}
	return found[0].Content, nil
}

// refused reports a request that Buildkite turns down, since the product swallows some such errors.
func (a agent) refused(err error) error {
	if err != nil {
		a.oracle.violate(withinLimits, "Buildkite refuses a request of %v: %v", a.process, err)
	}
	return err
}

// restAPI is a job's history.API.
type restAPI struct{ *process }

func (r restAPI) Builds(ctx context.Context, query buildkite.Query) (page []buildkite.Build, more bool, err error) {
	r.requests++
	if err := r.reach(ctx, restRequest); err != nil {
		return nil, false, err
	}
	skip := (query.Page - 1) * query.PerPage
	for _, build := range slices.Backward(r.bk.Builds()) {
		switch {
		case build.Expired:
		case query.Branch != "" && build.Branch != query.Branch:
		case query.MetaDataKey != "" && build.MetaData[query.MetaDataKey] != query.MetaDataValue:
		case skip > 0:
			skip--
		case len(page) == query.PerPage:
			return page, true, nil
		default:
			page = append(page, listed(build))
		}
	}
	return page, false, nil
}

func (r restAPI) Build(ctx context.Context, number int) (buildkite.Build, error) {
	r.requests++
	if err := r.reach(ctx, restRequest); err != nil {
		return buildkite.Build{}, err
	}
	if r.bk.Build(number).Expired {
		return buildkite.Build{}, &buildkite.StatusError{Code: http.StatusNotFound}
	}
	build := listed(r.bk.Build(number))
	for _, j := range r.bk.Build(number).Jobs {
		shown := buildkite.Job{ID: j.ID, StepKey: j.Step.Key, FinishedAt: j.FinishedAt, UnblockedAt: j.UnblockedAt}
		shown.UnblockedBy.Name = j.UnblockedBy
		build.Jobs = append(build.Jobs, shown)
	}
	return build, nil
}

// listed copies the meta-data, since a reply does not change while its reader is paused.
func listed(b *fakebk.Build) buildkite.Build {
	var request buildkite.PullRequest
	if b.PullRequest != nil {
		request = buildkite.PullRequest{Exists: true, Repository: cmp.Or(b.PullRequest.Repository, ownRepository)}
	}
	build := buildkite.Build{
		ID: b.ID, Number: b.Number, URL: b.URL(), Commit: b.Commit, Branch: b.Branch, Tag: b.Tag, State: string(b.State()), Source: b.Source,
		PullRequest: request, Env: b.Env, MetaData: maps.Clone(b.MetaData),
	}
	if b.RebuiltFrom != nil {
		build.RebuiltFrom.ID = b.RebuiltFrom.ID
	}
	return build
}
