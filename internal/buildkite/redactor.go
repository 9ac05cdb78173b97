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
	for _, value := range values {
		for _, spelled := range spellings(value) {
			byKey[strconv.Itoa(len(byKey))] = spelled
			r.secrets = append(r.secrets, spelled, html.EscapeString(spelled))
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

// spellings returns a secret as it is, as Terraform quotes it, and as jsonencode writes it. One that is too short has none.
func spellings(value string) []string {
	if len(value) < shortestSecret {
		return nil
	}
	quoted := strconv.Quote(value)
	encoded, _ := json.Marshal(value) // Any string can be.
	return slices.Compact([]string{value, quoted[1 : len(quoted)-1], string(encoded[1 : len(encoded)-1])})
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
