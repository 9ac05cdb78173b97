package bundle

import (
	"bytes"
	"regexp"
	"strings"

	"filippo.io/age/armor"

	"pipeline-gen/internal/textfile"
)

// logMark matches what Buildkite puts in a log's lines: colours, and a timestamp as it is stored or as it is shown.
var logMark = regexp.MustCompile(`\x1b_bk;t=\d+\x07|\x1b\[[0-9;]*[mK]|(?m)^\[?\d{4}-\d\d-\d\d[T ][\d:.]+(Z| UTC)?]? ?`)

// savedText returns a file that a person copied from a log or an editor as plain text, or "" if it is not text.
func savedText(file []byte) string {
	text, badLine := textfile.Decode(string(file))
	if badLine > 0 || bytes.HasPrefix(file, []byte(ageHeader)) {
		return ""
	}
	return logMark.ReplaceAllString(text, "")
}

// sealedIn returns the sealed text in such a file, without what surrounds or indents it, or "".
func sealedIn(file []byte) string {
	before, rest, found := strings.Cut(savedText(file), armor.Header)
	// A state in clear may hold such a text as a value.
	if !found || stateStart.MatchString(before) {
		return ""
	}
	body, _, isWhole := strings.Cut(rest, armor.Footer)
	lines := append([]string{armor.Header}, strings.Fields(body)...)
	if isWhole {
		lines = append(lines, armor.Footer)
	}
	return strings.Join(lines, "\n") + "\n"
}

var stateStart = regexp.MustCompile(`(?m)^\s*\{`)

// StateIn returns the state in a file that holds one in clear, however it was saved, and whether it is such a file.
func StateIn(file []byte) (state []byte, isClear bool) {
	text := savedText(file)
	if text == "" && len(file) > 0 || sealedIn(file) != "" {
		return nil, false
	}
	start, end := stateStart.FindStringIndex(text), strings.LastIndex(text, "}")
	if start == nil || end < start[1] {
		return nil, true
	}
	return []byte(text[start[1]-1:end+1] + "\n"), true
}
