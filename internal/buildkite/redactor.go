package buildkite

import (
	"cmp"
	"context"
	"encoding/json"
	"html"
	"slices"
	"strconv"
	"strings"
)

// shortestSecret is the agent's own limit. Hiding a value such as "1" or "true" would garble the whole log.
const shortestSecret = 6

// Redactor hides the secrets that a job learns while it runs. Its zero value is ready to use.
type Redactor struct {
	secrets []string
}

// Add hides values from this process's annotations, and asks the agent to hide them from the rest of the log.
// It reports whether the agent did: an old one cannot, and nor can one whose Job API is out of reach.
func (r *Redactor) Add(ctx context.Context, values []string) bool {
	byKey := map[string]string{}
	for i, value := range values {
		if len(value) >= shortestSecret {
			byKey[strconv.Itoa(i)] = value
			r.secrets = append(r.secrets, value, html.EscapeString(value))
		}
	}
	if len(byKey) == 0 {
		return true
	}
	// The longest goes first, since one secret may hold another.
	slices.SortFunc(r.secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	encoded, err := json.Marshal(byKey)
	if err == nil {
		_, err = Agent{}.run(ctx, "", string(encoded), "redactor", "add", "--format", "json")
	}
	return err == nil
}

// hide is needed because the agent's redactor covers only the log. r may be nil.
func (r *Redactor) hide(text string) string {
	if r != nil {
		for _, secret := range r.secrets {
			text = strings.ReplaceAll(text, secret, "[REDACTED]")
		}
	}
	return text
}
