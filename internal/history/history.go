// Package history finds what earlier builds recorded. A lookup that fails is
// an error, never an empty answer.
package history

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"pipeline-gen/internal/buildkite"
	"pipeline-gen/internal/record"
)

const maxPages = 10

// errTooDeep ends a search that would page without bound.
var errTooDeep = errors.New("no record was found in the latest builds")

// API is the part of Buildkite's REST API that history reads.
type API interface {
	Builds(ctx context.Context, query buildkite.Query) (builds []buildkite.Build, more bool, err error)
	Build(ctx context.Context, number int) (buildkite.Build, error)
}

// History is one project's records in one pipeline.
type History struct {
	API  API
	Keys record.Keys
	// DeployBranch and Repository tell which builds may have deployed.
	DeployBranch, Repository string
}

// Records returns a reader of a listed build's records.
func (h *History) Records(build buildkite.Build) record.Reader {
	return record.FromMap(h.Keys, build.ID, build.MetaData)
}

// builds yields the matching builds, newest first, fetching pages as they are needed.
func (h *History) builds(ctx context.Context, query buildkite.Query) iter.Seq2[buildkite.Build, error] {
	return func(yield func(buildkite.Build, error) bool) {
		// A build that starts between two requests shifts the pages, repeating an entry.
		seen := map[string]bool{}
		for query.Page = 1; query.Page <= maxPages; query.Page++ {
			page, more, err := h.API.Builds(ctx, query)
			if err != nil {
				yield(buildkite.Build{}, err)
				return
			}
			for _, build := range page {
				// The API reads * in a branch as a wildcard.
				wanted := !seen[build.ID] && (query.Branch == "" || build.Branch == query.Branch)
				seen[build.ID] = true
				if wanted && !yield(build, nil) {
					return
				}
			}
			if !more {
				return
			}
		}
		yield(buildkite.Build{}, errTooDeep)
	}
}

// Standing is where an item stands across builds.
type Standing struct {
	// Claim is that of the newest build that has one; nil if none has.
	Claim *record.Claim
	// FrozenBy is the number of a build after that one which froze the stack, or 0. Frozen is its reason.
	FrozenBy int
	Frozen   string
}

// Standing takes one request, as a rule.
func (h *History) Standing(ctx context.Context, item record.Item) (Standing, error) {
	standing, err := h.standing(ctx, item, 5)
	if errors.Is(err, errTooDeep) {
		// In a long freeze, many builds can mark a stack and none claim it.
		return h.standing(ctx, item, 100)
	}
	return standing, err
}

func (h *History) standing(ctx context.Context, item record.Item, perPage int) (standing Standing, _ error) {
	query := buildkite.Query{MetaDataKey: h.Keys.Marker(item), MetaDataValue: record.MarkerValue, PerPage: perPage}
	for build, err := range h.builds(ctx, query) {
		if err != nil {
			return standing, err
		}
		if build.IsForeign(h.Repository) || build.PullRequest.Exists && build.Branch != h.DeployBranch {
			continue
		}
		claim, err := h.Records(build).Claim(item)
		if errors.Is(err, record.ErrRedacted) {
			// Treat an unreadable claim as started, because its build may have done anything. That bars older builds, and makes their plans stale.
			standing.Claim = &record.Claim{Phase: record.Started, Build: record.BuildRef{Number: build.Number, URL: build.URL}, LastStart: "unknown in " + build.ID}
			return standing, nil
		}
		if err != nil {
			return standing, inBuild(build.Number, err)
		}
		if claim != nil {
			standing.Claim = claim
			return standing, nil
		}
		if standing.FrozenBy == 0 && item.Kind == record.StackItem("").Kind {
			decision, err := h.Records(build).Decision()
			if err != nil {
				return standing, fmt.Errorf("build %d: %w", build.Number, err)
			}
			if decision != nil && decision.Frozen[item.Name] != "" {
				standing.FrozenBy, standing.Frozen = build.Number, decision.Frozen[item.Name]
			}
		}
	}
	return standing, nil
}

// Destroyed returns the number of the build that destroyed each of the named stacks, unless one has applied it since.
func (h *History) Destroyed(ctx context.Context, names []string) (map[string]int, error) {
	destroyed, asked := map[string]int{}, map[string]bool{}
	isEmpty := func(claim *record.Claim) bool {
		return claim.IsSettled() && claim.State != nil && claim.State.Resources == 0
	}
	for build, err := range h.builds(ctx, buildkite.Query{MetaDataKey: h.Keys.Destroys(), MetaDataValue: record.MarkerValue, PerPage: buildsPerPage}) {
		if err != nil {
			return destroyed, err
		}
		for _, name := range names {
			if claim, _ := h.Records(build).Claim(record.StackItem(name)); isEmpty(claim) && !asked[name] {
				standing, err := h.Standing(ctx, record.StackItem(name))
				if err != nil {
					return destroyed, err
				}
				if asked[name] = true; isEmpty(standing.Claim) {
					destroyed[name] = standing.Claim.Build.Number
				}
			}
		}
	}
	return destroyed, nil
}

// Past is an earlier build that left a decision, with what became of it.
type Past struct {
	Build    record.BuildRef
	Canceled bool
	Decision *record.Decision
	// Built holds the record of each image job that ended.
	Built   map[string]*record.Built
	Settled map[record.Item]bool
	// Asking names the stacks whose first plan waits for an answer.
	Asking map[string]bool
}

// ReadImages reads a build's decision and image records. It returns nil when there is no decision.
func ReadImages(records record.Reader, build record.BuildRef) (*Past, error) {
	decision, err := records.Decision()
	if decision == nil {
		return nil, inBuild(build.Number, err)
	}
	past := &Past{Build: build, Decision: decision, Built: map[string]*record.Built{}, Settled: map[record.Item]bool{}, Asking: map[string]bool{}}
	for _, image := range decision.Images {
		if image.Action != record.Build {
			continue
		}
		if past.Built[image.Name], err = records.Built(image.Name); err != nil {
			return nil, inBuild(build.Number, err)
		}
	}
	return past, nil
}

func (p *Past) readClaims(records record.Reader) error {
	var items []record.Item
	for _, image := range p.Decision.Images {
		items = append(items, record.ImageItem(image.Name))
	}
	for _, channel := range p.Decision.Channels {
		items = append(items, record.ChannelItem(channel.Name))
	}
	for _, stack := range p.Decision.Stacks {
		items = append(items, record.StackItem(stack.Name))
	}
	for _, item := range items {
		claim, err := records.Claim(item)
		if err != nil {
			return inBuild(p.Build.Number, err)
		}
		p.Settled[item] = claim.IsSettled()
		if claim == nil && item == record.StackItem(item.Name) {
			// This only informs, so a record that cannot be read is passed over.
			planned, _ := records.Plan(item.Name, 1)
			p.Asking[item.Name] = planned != nil && planned.Ask
		}
	}
	return nil
}

func inBuild(number int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("build %d: %w", number, err)
}

// Had returns the set that the build had for an image of these inputs, or nil.
func (p *Past) Had(name, inputs string) *record.Built {
	if p == nil {
		return nil
	}
	image := p.Decision.Image(name)
	if image == nil || image.Inputs != inputs {
		return nil
	}
	if built := p.Built[name]; built != nil && !built.Failed {
		return built
	}
	// A job that never ended might have chosen any set, unless it was told which.
	if image.Action == record.Build && !image.Restore {
		return nil
	}
	return image.Known
}
