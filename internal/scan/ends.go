package scan

import (
	"regexp/syntax"
	"strings"

	"pipeline-gen/internal/scan/eval"
)

// ends are what a text is known to start and end with. Comparing them rules out most
// pairs of names at little cost, where every stack is compared with every stack or image.
type ends struct{ prefix, suffix string }

// endsOf returns what lies outside a text's wildcards.
func endsOf(text string) ends {
	const wildcards = eval.Wild + eval.Clock
	first := strings.IndexAny(text, wildcards)
	if first < 0 {
		return ends{text, text}
	}
	return ends{text[:first], text[strings.LastIndexAny(text, wildcards)+1:]}
}

// endsOfRegexp returns the plain text that an expression has after a leading ^, and before a final $.
func endsOfRegexp(expression string) (found ends) {
	parsed, err := syntax.Parse("(?:"+expression+")", syntax.Perl)
	if err != nil || parsed.Op != syntax.OpConcat || len(parsed.Sub) < 2 {
		return found
	}
	literal := func(part *syntax.Regexp) string {
		if part.Op != syntax.OpLiteral || part.Flags&syntax.FoldCase != 0 {
			return ""
		}
		return string(part.Rune)
	}
	parts, last := parsed.Sub, len(parsed.Sub)-1
	if parts[0].Op == syntax.OpBeginText {
		found.prefix = literal(parts[1])
	}
	if parts[last].Op == syntax.OpEndText {
		found.suffix = literal(parts[last-1])
	}
	return found
}

// agree reports whether one text could have both pairs of ends.
func (e ends) agree(other ends) bool {
	return (strings.HasPrefix(e.prefix, other.prefix) || strings.HasPrefix(other.prefix, e.prefix)) &&
		(strings.HasSuffix(e.suffix, other.suffix) || strings.HasSuffix(other.suffix, e.suffix))
}
