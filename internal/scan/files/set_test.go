package files

import (
	"testing"

	"github.com/bmatcuk/doublestar/v4"
)

func TestMatchBelowAgreesWithPlainMatching(t *testing.T) {
	parts := []string{"", "a", "b", "/", "*", "**", "?", "[ab]", "{a,b/a}", "{,/**}", `\a`}
	for _, name := range []string{".", "a", "b", "ab", "a/b", "b/a", "a/a/b", "../a"} {
		var extend func(pattern string, more int)
		extend = func(pattern string, more int) {
			want := doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern+"/**", name)
			if got := MatchBelow(pattern, name); got != want {
				t.Fatalf("MatchBelow(%q, %q) = %v", pattern, name, got)
			}
			for i := 0; more > 0 && i < len(parts); i++ {
				extend(pattern+parts[i], more-1)
			}
		}
		extend("", 4)
	}
}
