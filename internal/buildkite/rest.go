package buildkite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	api "github.com/buildkite/go-buildkite/v3/buildkite"
)

const (
	// TokenVariable holds the REST API token. Tools and checks do not inherit it.
	TokenVariable = "PIPELINE_GEN_API_TOKEN"
	// SharedTokenVariable is read when that is not set. Buildkite's Terraform provider reads it too, so it is inherited.
	SharedTokenVariable = "BUILDKITE_API_TOKEN"
	// TokenVariables names both, for a message which says that there is no token.
	TokenVariables = TokenVariable + " or " + SharedTokenVariable
)

// Token returns the REST API token and the variable that holds it, or two empty strings.
func Token(getenv func(string) string) (token, variable string) {
	for _, variable := range []string{TokenVariable, SharedTokenVariable} {
		if token := strings.TrimSpace(getenv(variable)); token != "" {
			return token, variable
		}
	}
	return "", ""
}

// Client reads one pipeline through the REST API.
type Client struct {
	// Variable is the one that its token came from.
	Variable string

	api                    *api.Client
	organization, pipeline string
	retry                  retrier
}

// NewClient returns nil when there is no token. It reports long waits to log.
func NewClient(getenv func(string) string, organization, pipeline string, log io.Writer) (*Client, error) {
	token, variable := Token(getenv)
	if token == "" {
		return nil, nil
	}
	patience := unlimited
	if text := getenv("PIPELINE_GEN_API_TIMEOUT"); text != "" {
		var err error
		if patience, err = time.ParseDuration(text); err != nil || patience <= 0 {
			return nil, fmt.Errorf("PIPELINE_GEN_API_TIMEOUT is %q: write a duration such as 5m", text)
		}
	}
	// The library drops a base path that has no trailing slash, and the paths below bring their own v2.
	base := strings.TrimRight(cmp.Or(getenv("BUILDKITE_REST_API_ENDPOINT"), api.DefaultBaseURL), "/")
	client, err := api.NewOpts(
		api.WithTokenAuth(token),
		api.WithBaseURL(strings.TrimSuffix(base, "/v2")+"/"),
		api.WithHTTPClient(&http.Client{Transport: throttleAsError{http.DefaultTransport}}),
	)
	if err != nil {
		return nil, fmt.Errorf("BUILDKITE_REST_API_ENDPOINT is not a URL: %w", err)
	}
	return &Client{variable, client, organization, pipeline, newRetrier(patience, log)}, nil
}

func (c *Client) organizationPath() string {
	return "v2/organizations/" + url.PathEscape(c.organization)
}

func (c *Client) pipelinePath() string {
	return c.organizationPath() + "/pipelines/" + url.PathEscape(c.pipeline)
}

// get decodes into this package's own types: the library's lose a whole page
// to one odd field, and its methods take no context.
func (c *Client) get(ctx context.Context, path string, query url.Values, into any) (more bool, err error) {
	err = c.retry.do(ctx, func(ctx context.Context) error {
		request, err := c.api.NewRequest(http.MethodGet, path+"?"+query.Encode(), nil)
		if err != nil {
			return err
		}
		response, err := c.api.Do(request.WithContext(ctx), into)
		if refusal, refused := errors.AsType[*api.ErrorResponse](err); refused {
			return &StatusError{Code: refusal.Response.StatusCode, variable: c.Variable}
		}
		more = err == nil && response.NextPage != 0
		return err
	})
	if err != nil {
		return false, fmt.Errorf("asking Buildkite's API about %s/%s: %w", c.organization, c.pipeline, err)
	}
	return more, nil
}

// StatusError is an answer other than success.
type StatusError struct {
	Code     int
	variable string
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("it answered %d %s", e.Code, http.StatusText(e.Code))
	switch e.Code {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound:
		return text + "; check that " + cmp.Or(e.variable, TokenVariable) + " is valid for this organization and has the scope read_builds"
	}
	return text
}

// Scopes returns what the token may do.
func (c *Client) Scopes(ctx context.Context) ([]string, error) {
	var token struct {
		Scopes []string `json:"scopes"`
	}
	_, err := c.get(ctx, "v2/access-token", nil, &token)
	return token.Scopes, err
}

// Settings are those of a pipeline that can stop a deploy, or leave a pull request with no build.
type Settings struct {
	Cancel   bool   `json:"cancel_running_branch_builds"`
	Filter   string `json:"cancel_running_branch_builds_filter"`
	Provider struct {
		Settings struct {
			SkipsExistingCommits   bool `json:"skip_builds_for_existing_commits"`
			SkipsBuiltPullRequests bool `json:"skip_pull_request_builds_for_existing_commits"`
		} `json:"settings"`
	} `json:"provider"`
}

// Settings returns the pipeline's. It needs the scope read_pipelines.
func (c *Client) Settings(ctx context.Context) (Settings, error) {
	var settings Settings
	_, err := c.get(ctx, c.pipelinePath(), nil, &settings)
	return settings, err
}

// CancelsIntermediateBuilds reports whether a push to branch cancels its running builds.
func (s Settings) CancelsIntermediateBuilds(branch string) bool {
	return s.Cancel && branchFilterMatches(s.Filter, branch)
}

// branchFilterMatches applies a filter such as "feature/* !main".
func branchFilterMatches(filter, branch string) bool {
	// In a filter, * also matches a slash.
	flatten := strings.NewReplacer("/", "\x00").Replace
	hasPositive, matched := false, false
	for _, word := range strings.Fields(filter) {
		pattern, negated := strings.CutPrefix(word, "!")
		hit, _ := path.Match(flatten(pattern), flatten(branch))
		if negated && hit {
			return false
		}
		hasPositive = hasPositive || !negated
		matched = matched || hit
	}
	return matched || !hasPositive
}

// Queues returns the queues that have a connected agent. It needs the scope read_agents.
func (c *Client) Queues(ctx context.Context) (map[string]bool, error) {
	const maxPages = 20
	queues := map[string]bool{}
	for page, more := 1, true; more && page <= maxPages; page++ {
		var agents []struct {
			Tags []string `json:"meta_data"`
		}
		var err error
		more, err = c.get(ctx, c.organizationPath()+"/agents", url.Values{"page": {strconv.Itoa(page)}, "per_page": {"100"}}, &agents)
		if err != nil {
			return nil, err
		}
		for _, agent := range agents {
			tagged := false
			for _, tag := range agent.Tags {
				if name, ok := strings.CutPrefix(tag, "queue="); ok {
					queues[name], tagged = true, true
				}
			}
			queues["default"] = queues["default"] || !tagged
		}
	}
	return queues, nil
}
