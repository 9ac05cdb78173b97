package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

// maxProblems keeps a file that is not a configuration at all from flooding the log.
const maxProblems = 100

// Problem is one mistake in a configuration file. Line is 0 when unknown.
type Problem struct {
	Line int
	Text string
}

// Error lists the mistakes in a configuration file, in the file's order.
type Error struct {
	File     string
	Problems []Problem
}

func (e *Error) Error() string {
	lines := make([]string, len(e.Problems))
	for i, problem := range e.Problems {
		lines[i] = position(e.File, problem.Line) + ": " + problem.Text
	}
	return strings.Join(lines, "\n")
}

func position(file string, line int) string {
	if line == 0 {
		return file
	}
	return fmt.Sprintf("%s:%d", file, line)
}

// reader collects problems, so that one run reports them all.
type reader struct {
	problems, unexpanded []Problem
	// spent is the size of what aliases and `each` have expanded to so far.
	spent int

	// repo, ignore and terragrunt answer patterns, and idle are those that matched nothing.
	repo       Repository
	ignore     []string
	terragrunt bool
	idle       []idlePattern
	// asked says that there is such a pattern.
	asked bool
	// foundBy holds, for each name, the files that gave its placeholders their values.
	foundBy map[string][]string
}

// fail records a problem with the setting at where, such as "stacks.web.dir".
func (r *reader) fail(line int, where, format string, args ...any) {
	if len(r.problems) >= maxProblems {
		return
	}
	problem := Problem{Line: line, Text: fmt.Sprintf(format, args...)}
	if where != "" {
		problem.Text = where + ": " + problem.Text
	}
	// A repeated problem is reported once, because `each` reads the same line for every name.
	if !slices.Contains(r.problems, problem) {
		r.problems = append(r.problems, problem)
	}
}

func (r *reader) err(file string) error {
	if len(r.problems) == 0 {
		return nil
	}
	slices.SortStableFunc(r.problems, func(a, b Problem) int { return a.Line - b.Line })
	return &Error{File: file, Problems: r.problems}
}

// Nearest returns the candidate that word is most likely a misspelling of, or "" if none is close.
func Nearest(word string, candidates []string) string {
	const longestName = 256
	if len(word) > longestName {
		return ""
	}
	best, bestDistance := "", max(2, len(word)/2)+1
	for _, candidate := range candidates {
		distance := levenshtein.Distance(strings.ToLower(word), strings.ToLower(candidate), nil)
		if strings.HasSuffix(candidate, "/"+word) {
			distance = 1
		} else if len(word) > len(candidate)/2 && strings.HasPrefix(candidate, word) {
			// "api@prod" is short for "api@production", though "api@dev" differs in fewer letters.
			distance = min(distance, 2)
		}
		if distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	return best
}

// suggest names the nearest choice, or else all of them.
func suggest(word string, choices []string) string {
	if nearest := Nearest(word, choices); nearest != "" {
		return fmt.Sprintf("Did you mean %q?", nearest)
	}
	return "Use one of: " + strings.Join(choices, ", ")
}
