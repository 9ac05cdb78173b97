package eval

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode"
)

// clockRunes are those that Clock may stand for.
const clockRunes = "0123456789-_:.+ TZtz"

// Known reports whether text holds no wildcard.
func Known(text string) bool { return !strings.Contains(text, Wild) && !strings.Contains(text, Clock) }

func isWildcard(c byte) bool { return c == Wild[0] || c == Clock[0] }

// HasLetterOrDigit reports whether text holds a letter or digit, and so says something about what it matches.
func HasLetterOrDigit(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
}

var display = strings.NewReplacer(Wild, "*", Clock, "*", Top+"/", "", Top, ".")

// Display writes text for people, with a star for each wildcard.
func Display(text string) string { return display.Replace(text) }

// Overlap reports whether two texts may be the same string.
func Overlap(a, b string) bool {
	for a != "" && b != "" && !isWildcard(a[0]) && !isWildcard(b[0]) {
		if a[0] != b[0] {
			return false
		}
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && !isWildcard(a[len(a)-1]) && !isWildcard(b[len(b)-1]) {
		if a[len(a)-1] != b[len(b)-1] {
			return false
		}
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	if a == b || a == Wild || b == Wild {
		return true
	}
	if strings.Contains(a, Clock) || strings.Contains(b, Clock) {
		return overlapSlowly(a, b)
	}
	if Known(a) {
		a, b = b, a
	}
	if !Known(b) {
		// The ends agree, and each text's wildcard can stand for the middle of the other.
		return true
	}
	if !strings.HasPrefix(a, Wild) || !strings.HasSuffix(a, Wild) {
		return false
	}
	for part := range strings.SplitSeq(a, Wild) {
		var found bool
		if _, b, found = strings.Cut(b, part); !found {
			return false
		}
	}
	return true
}

// overlapSlowly tries every way to line up two texts. Very long ones are taken to overlap.
func overlapSlowly(a, b string) bool {
	if len(a)*len(b) > 1<<16 {
		return true
	}
	// row[j] says that a[:i] and b[:j] may be the same, where a wildcard at a[i] or b[j] may have begun.
	row, next := make([]bool, len(b)+1), make([]bool, len(b)+1)
	row[0] = true
	for i := 0; ; i++ {
		for j := range len(b) {
			row[j+1] = row[j+1] || row[j] && (isWildcard(b[j]) || i < len(a) && covers(a[i], b[j]))
		}
		if i == len(a) {
			return row[len(b)]
		}
		for j := range row {
			next[j] = row[j] && (isWildcard(a[i]) || j < len(b) && covers(b[j], a[i])) || j > 0 && row[j-1] && a[i] == b[j-1]
		}
		row, next = next, row
	}
}

// covers reports whether mark is a wildcard that can stand for c.
func covers(mark, c byte) bool {
	return mark == Wild[0] || mark == Clock[0] && strings.IndexByte(clockRunes, c) >= 0
}

var wildcardRegexps = strings.NewReplacer(Wild, "(?s:.*)", Clock, `[-0-9_:.+ TZtz]*`)

// Regexp returns a regular expression for what text may be.
func Regexp(text string) string {
	return wildcardRegexps.Replace(regexp.QuoteMeta(strings.ToValidUTF8(text, "?")))
}

// MayMatch reports whether a regular expression matches within some string that text may be.
// An invalid expression may match anything.
func MayMatch(expression, text string) bool {
	parsed, err := syntax.Parse("(?s:.*)(?:"+expression+")(?s:.*)", syntax.Perl)
	if err != nil {
		return true
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return true
	}
	m := matcher{program: program, text: []rune(text), seen: map[matchState]bool{}}
	return m.search()
}

// matcher runs a regular expression's program and a text with wildcards side by side.
type matcher struct {
	program *syntax.Prog
	text    []rune
	seen    map[matchState]bool
	queue   []matchState
}

type matchState struct {
	instruction uint32
	at          int
	// begun and ended say that a rune has been read, and that the end has been asserted.
	begun, ended bool
}

func (m *matcher) push(state matchState) {
	if !m.seen[state] {
		m.seen[state] = true
		m.queue = append(m.queue, state)
	}
}

func (m *matcher) search() bool {
	m.push(matchState{instruction: uint32(m.program.Start)})
	for len(m.queue) > 0 {
		state := m.queue[len(m.queue)-1]
		m.queue = m.queue[:len(m.queue)-1]
		if m.program.Inst[state.instruction].Op == syntax.InstMatch && state.at == len(m.text) {
			return true
		}
		m.advance(state)
	}
	return false
}

func (m *matcher) advance(state matchState) {
	symbol := ""
	if state.at < len(m.text) {
		symbol = string(m.text[state.at])
	}
	if !Known(symbol) {
		m.push(matchState{state.instruction, state.at + 1, state.begun, state.ended})
	}
	instruction := &m.program.Inst[state.instruction]
	next := state
	next.instruction = instruction.Out
	switch instruction.Op {
	case syntax.InstMatch, syntax.InstFail:
	case syntax.InstAlt, syntax.InstAltMatch:
		m.push(next)
		next.instruction = instruction.Arg
		m.push(next)
	case syntax.InstCapture, syntax.InstNop:
		m.push(next)
	case syntax.InstEmptyWidth:
		asserts := syntax.EmptyOp(instruction.Arg)
		next.ended = next.ended || asserts&(syntax.EmptyEndText|syntax.EmptyEndLine) != 0
		if !state.begun || asserts&(syntax.EmptyBeginText|syntax.EmptyBeginLine) == 0 {
			m.push(next)
		}
	default:
		next.begun = true
		switch {
		case state.ended || symbol == "":
		case symbol == Wild || symbol == Clock && strings.ContainsFunc(clockRunes, instruction.MatchRune):
			m.push(next)
		case symbol != Clock && instruction.MatchRune(m.text[state.at]):
			next.at++
			m.push(next)
		}
	}
}
