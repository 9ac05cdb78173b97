package buildkite

import (
	"context"
	"net/url"
	"path"
	"strconv"
	"strings"
)

// Scopes returns what the token may do.
func (c *Client) Scopes(ctx context.Context) ([]string, error) {
	var token struct {
		Scopes []string `json:"scopes"`
	}
	_, err := c.get(ctx, "v2/access-token", nil, &token)
	return token.Scopes, err
}

// CancelsIntermediateBuilds reports whether a push to branch cancels its
// running builds. It needs the scope read_pipelines.
func (c *Client) CancelsIntermediateBuilds(ctx context.Context, branch string) (bool, error) {
	var pipeline struct {
		Cancel bool   `json:"cancel_running_branch_builds"`
		Filter string `json:"cancel_running_branch_builds_filter"`
	}
	_, err := c.get(ctx, c.pipelinePath(), nil, &pipeline)
	return pipeline.Cancel && branchFilterMatches(pipeline.Filter, branch), err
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
