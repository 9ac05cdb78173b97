package buildkite

import (
	"context"
	"encoding/json"
	"net/url"
	"strconv"
	"time"

	api "github.com/buildkite/go-buildkite/v3/buildkite"
)

// Build is a build as the REST API lists it. go-buildkite's Build has no tag, and fails to decode a whole page
// when one build's author is a string. Its BuildsService also cannot leave the jobs out of a list.
type Build struct {
	ID          string          `json:"id"`
	Number      int             `json:"number"`
	URL         string          `json:"web_url"`
	Commit      string          `json:"commit"`
	Branch      string          `json:"branch"`
	Tag         string          `json:"tag"`
	State       string          `json:"state"`
	Source      string          `json:"source"`
	PullRequest PullRequest     `json:"pull_request"`
	RebuiltFrom api.RebuiltFrom `json:"rebuilt_from"`
	Env         Strings         `json:"env"`
	MetaData    Strings         `json:"meta_data"`
	// Jobs is filled by Client.Build only.
	Jobs []Job `json:"jobs"`
}

// PullRequest is what the API says of a build's pull request. It is zero for a build that has none.
type PullRequest struct {
	Exists bool
	// Repository is the repository that the pull request comes from.
	Repository string
}

// UnmarshalJSON implements json.Unmarshaler. The API gives null or {} for none.
func (p *PullRequest) UnmarshalJSON(data []byte) error {
	var value any
	err := json.Unmarshal(data, &value)
	fields, _ := value.(map[string]any)
	p.Exists = len(fields) > 0
	p.Repository, _ = fields["repository"].(string)
	return err
}

// IsForeign reports whether the build is a pull request's that is not known to come from the given repository.
func (b Build) IsForeign(repository string) bool {
	return b.PullRequest.Exists && !sameRepository(b.PullRequest.Repository, repository)
}

// IsPush reports whether a push started the build.
func (b Build) IsPush() bool { return b.Source == sourcePush && !b.IsRebuild() }

// IsRebuild reports whether the build repeats an earlier one.
func (b Build) IsRebuild() bool { return b.RebuiltFrom != api.RebuiltFrom{} }

// HasEnded reports whether no job of the build can be running.
func (b Build) HasEnded() bool {
	return b.State == "passed" || b.State == "failed" || b.State == "canceled"
}

// IsCanceled reports whether someone stopped the build.
func (b Build) IsCanceled() bool { return b.State == "canceled" || b.State == "canceling" }

// Job is a command job or a block.
type Job struct {
	ID          string    `json:"id"`
	StepKey     string    `json:"step_key"`
	FinishedAt  time.Time `json:"finished_at"`
	UnblockedAt time.Time `json:"unblocked_at"`
	UnblockedBy struct {
		Name string `json:"name"`
	} `json:"unblocked_by"`
}

// Strings is a JSON object of strings. Values of other types are dropped, so that an odd one cannot fail a whole page.
type Strings map[string]string

// UnmarshalJSON implements json.Unmarshaler.
func (s *Strings) UnmarshalJSON(data []byte) error {
	var value any
	err := json.Unmarshal(data, &value)
	fields, _ := value.(map[string]any)
	*s = make(Strings, len(fields))
	for key, field := range fields {
		if text, ok := field.(string); ok {
			(*s)[key] = text
		}
	}
	return err
}

// Query asks for one page of builds, newest first. Empty fields filter nothing.
type Query struct {
	Branch                     string
	MetaDataKey, MetaDataValue string
	// Page counts from 1.
	Page, PerPage int
}

// Builds returns one page, and whether there is another.
func (c *Client) Builds(ctx context.Context, q Query) (builds []Build, more bool, err error) {
	query := url.Values{
		"page": {strconv.Itoa(q.Page)}, "per_page": {strconv.Itoa(q.PerPage)},
		"exclude_jobs": {"true"}, "exclude_pipeline": {"true"},
	}
	if q.Branch != "" {
		query.Set("branch", q.Branch)
	}
	if q.MetaDataKey != "" {
		query.Set("meta_data["+q.MetaDataKey+"]", q.MetaDataValue)
	}
	return get[[]Build](ctx, c, "/builds", query)
}

// Build returns one build with its jobs, retried ones included.
func (c *Client) Build(ctx context.Context, number int) (Build, error) {
	build, _, err := get[Build](ctx, c, "/builds/"+strconv.Itoa(number), url.Values{"include_retried_jobs": {"true"}})
	return build, err
}
