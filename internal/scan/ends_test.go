package scan

import (
	"testing"

	"pipeline-gen/internal/scan/eval"
)

func TestEndsRuleOutNoMatch(t *testing.T) {
	var texts []string
	parts := []string{"", "a", "B", "1", eval.Wild, eval.Clock}
	for _, first := range parts {
		for _, second := range parts {
			for _, third := range parts {
				texts = append(texts, first+second+third)
			}
		}
	}
	for _, text := range texts {
		for _, other := range texts {
			if !endsOf(other).agree(endsOf(text)) && eval.Overlap(other, text) {
				t.Errorf("%q is ruled out for %q", other, text)
			}
		}
		for _, expression := range []string{"a", "^", "^a", "a$", "^a.*1$", "^aB?", "a*1$", "^a|B", "a|B$", "(?i)^b", "^[Aa]", "^(a)", `^a\Q`, "^a)|(B", "^a("} {
			if !endsOfRegexp(expression).agree(endsOf(text)) && eval.MayMatch(expression, text) {
				t.Errorf("%s is ruled out for %q", expression, text)
			}
		}
	}
	if endsOfRegexp(filterRegexp("web-*")).agree(endsOf("db-" + eval.Clock)) {
		t.Error("web-* is not ruled out for db-*")
	}
}
