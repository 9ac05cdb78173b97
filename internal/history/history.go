// Package history reads what other builds have recorded. It is the ledger's store in Buildkite: each deploy build
// stores the whole ledger that it read, its jobs add their entries, and [History.Read] folds the builds into one.
//
// A lookup that fails is an error, never an empty answer.
package history

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"pipeline-gen/internal/buildkite"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/request"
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
	// Build is the number of the build that asks, or 0 in a terminal.
	Build int
	// GraphAt reads the project at a commit. It is needed for the builds of a release before the ledger, whose records
	// name only what they selected.
	GraphAt func(ctx context.Context, commit string) (*graph.Graph, error)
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

// marked returns the query for the builds that have a marker.
func (h *History) marked(marker string, perPage int) buildkite.Query {
	return buildkite.Query{MetaDataKey: marker, MetaDataValue: record.MarkerValue, Page: 1, PerPage: perPage}
}

// isOfBranch reports whether a build is of the deploy branch. It may have a pull request all the same: while one from
// that branch is open, Buildkite attaches it to each push.
func (h *History) isOfBranch(build buildkite.Build) bool {
	return build.Branch == h.DeployBranch && !build.IsForeign(h.Repository) && build.Tag == ""
}

func (h *History) mayDeploy(build buildkite.Build) bool {
	return h.isOfBranch(build) && build.Env[request.ModeVariable] != string(record.Drift)
}

func (h *History) isEarlier(build buildkite.Build) bool {
	return h.Build == 0 || build.Number < h.Build
}

func inBuild(number int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("build %d: %w", number, err)
}

// Put implements ledger.Store. Like Remark and Carry it does nothing, because the job has already written the same in
// its build's meta-data, and that is this store.
func (*History) Put(context.Context, record.Entry, int64) error { return nil }

// Remark implements ledger.Store.
func (*History) Remark(context.Context, record.Remarks) error { return nil }

// Carry implements ledger.Store.
func (*History) Carry(context.Context, *record.Ledger) error { return nil }
