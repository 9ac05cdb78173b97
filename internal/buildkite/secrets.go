package buildkite

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// defaultRedacted are the names whose values an agent redacts unless it is told others.
const defaultRedacted = "*_PASSWORD,*_SECRET,*_TOKEN,*_PRIVATE_KEY,*_ACCESS_KEY,*_SECRET_KEY,*_CONNECTION_STRING,*_API_KEY"

// Hider returns a function that blanks all that the agent would in a log: the values added to r, then
// or later, and those of the variables in environ that are named like secrets.
func (r *Redactor) Hider(environ []string) func(string) string {
	patterns := defaultRedacted
	for _, entry := range environ {
		if more, is := strings.CutPrefix(entry, "BUILDKITE_REDACTED_VARS="); is {
			patterns += "," + more
		}
	}
	var named Redactor
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if slices.ContainsFunc(strings.Split(patterns, ","), func(pattern string) bool {
			matches, _ := path.Match(pattern, name)
			return matches
		}) {
			named.secrets = append(named.secrets, spellings(value)...)
		}
	}
	slices.SortFunc(named.secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return func(text string) string { return named.hide(r.hide(text)) }
}
