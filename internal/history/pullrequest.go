package history

import (
	"context"

	"pipeline-gen/internal/buildkite"
	"pipeline-gen/internal/record"
)

// Previewed returns the newest preview of a pull request that has this meta-data, or nil.
// Unless head is empty, the preview must be of that commit. Forks' builds are passed over.
func (h *History) Previewed(ctx context.Context, key, value, head string) (*record.PullRequest, error) {
	builds, _, err := h.API.Builds(ctx, buildkite.Query{MetaDataKey: key, MetaDataValue: value, Page: 1, PerPage: 5})
	for _, build := range builds {
		if !build.PullRequest.Exists || build.IsForeign(h.Repository) || head != "" && build.Commit != head {
			continue
		}
		decision, err := h.Records(build).Decision()
		if err != nil {
			return nil, inBuild(build.Number, err)
		}
		if decision != nil && decision.Kind == record.Preview && decision.PullRequest != nil {
			return &record.PullRequest{
				Number: decision.PullRequest.Number, Preview: record.BuildRef{Number: build.Number, URL: build.URL},
				PreviewID: build.ID,
			}, nil
		}
	}
	return nil, err
}
