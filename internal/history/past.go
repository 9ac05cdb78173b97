package history

import (
	"context"

	"pipeline-gen/internal/buildkite"
	"pipeline-gen/internal/record"
)

// Past is another build that left a decision.
type Past struct {
	Number   int
	Decision *record.Decision
	// built holds the record of each image job that ended.
	built map[string]*record.Built
}

// ReadPast reads a build's decision and image records. It returns nil when there is no decision.
func ReadPast(records record.Reader, number int) (*Past, error) {
	decision, err := records.Decision()
	if decision == nil {
		return nil, inBuild(number, err)
	}
	past := &Past{Number: number, Decision: decision, built: map[string]*record.Built{}}
	for _, task := range decision.Tasks {
		if !task.Builds() {
			continue
		}
		if past.built[task.Name], err = records.Built(task.Name); err != nil {
			return nil, inBuild(number, err)
		}
		// A retry of the build job may have chosen another set since the publish, as when that one was pruned.
		if entry, _ := records.Entry(task.ID); entry.IsSettled() && len(entry.AMIs) > 0 {
			past.built[task.Name] = &record.Built{AMIs: entry.AMIs, MadeBy: entry.MadeBy}
		}
	}
	return past, nil
}

// Had returns the set that the build had for an image of these inputs, or nil.
func (p *Past) Had(name, fingerprint string) *record.Built {
	if p == nil {
		return nil
	}
	task := p.Decision.On(record.ImageItem(name))
	switch built := p.built[name]; {
	case task.Fingerprint != fingerprint:
		return nil
	case built != nil && !built.Failed:
		return built
	case task.Builds() && !task.Restore:
		// A job that never ended might have chosen any set, unless it was told which.
		return nil
	}
	return task.Known
}

// Past returns one build's, or nil when it left no decision.
func (h *History) Past(ctx context.Context, number int) (*Past, error) {
	build, err := h.API.Build(ctx, number)
	if err != nil {
		return nil, err
	}
	return ReadPast(h.Records(build), number)
}

// Newer returns the newest later deploy build that has decided, or nil.
func (h *History) Newer(ctx context.Context) (*Past, error) {
	builds, _, err := h.API.Builds(ctx, h.marked(h.Keys.Deploys(), 3))
	for _, build := range builds {
		if build.Number > h.Build && h.mayDeploy(build) && !build.IsCanceled() {
			if past, err := ReadPast(h.Records(build), build.Number); err != nil || past != nil {
				return past, err
			}
		}
	}
	return nil, err
}

// LastPreview returns the branch's latest earlier preview build, or nil. It
// only saves jobs, so it looks no further than one page.
func (h *History) LastPreview(ctx context.Context, branch string, fork bool) (*Past, error) {
	builds, _, err := h.API.Builds(ctx, buildkite.Query{Branch: branch, Page: 1, PerPage: buildsPerPage})
	for _, build := range builds {
		if build.Branch != branch || !h.isEarlier(build) {
			continue
		}
		past, err := ReadPast(h.Records(build), build.Number)
		if err != nil || past != nil && past.Decision.Kind == record.Preview && past.Decision.Fork == fork {
			return past, err
		}
	}
	return nil, err
}
