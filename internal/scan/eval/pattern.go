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
func Known(text string) bool { return !strings.ContainsAny(text, Wild+Clock) }

// HasLetterOrDigit reports whether text holds a letter or digit, and so says something about what it matches.
func HasLetterOrDigit(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
}

var display = strings.NewReplacer(Wild, "*", Clock, "*", Top+"/", "", Top, ".")

// Display writes text for people, with a star for each wildcard.
func Display(text string) string { return display.Replace(text) }

// Overlap reports whether two texts may be the same string.
func Overlap(a, b string) bool {
	if Known(a) && Known(b) {
		return a == b
	}
	return a == Wild || b == Wild || MayMatch("^"+Regexp(a)+"$", b)
}

// Regexp returns a regular expression for what text may be.
func Regexp(text string) string {
	return strings.NewReplacer(Wild, "(?s:.*)", Clock, `[-0-9_:.+ TZtz]*`).Replace(regexp.QuoteMeta(strings.ToValidUTF8(text, "?")))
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
