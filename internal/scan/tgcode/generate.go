package tgcode

import (
	"fmt"
	"path"
	"strings"

	"pipeline-gen/internal/scan/eval"
	"pipeline-gen/internal/scan/files"
	"pipeline-gen/internal/scan/syntax"
	"pipeline-gen/internal/scan/tfcode"
)

// maxVariants bounds the texts that are parsed for one generated file.
const maxVariants = 32

// readGenerated adds the files that this layer generates. done holds the names that an earlier layer has taken.
func (s *scope) readGenerated(o *tfcode.Overlay, done map[string]bool) {
	for _, block := range s.part("generate").Elements() {
		label, _ := block.Key.Exact()
		if done[label] {
			continue
		}
		if done[label] = label != "" && !s.uncertain; isTrue(block.Value.Get("disable")) {
			continue
		}
		texts := block.Value.Get("contents").Texts()
		if len(texts) > maxVariants {
			s.list.At = s.site("generate "+label, 1)
			s.list.NoteOverflow()
			texts = texts[:maxVariants]
		}
		for _, name := range block.Value.Get("path").Texts() {
			name = path.Base(strings.ReplaceAll(name, eval.Wild, "x"))
			for _, text := range texts {
				switch {
				case text == eval.Wild:
					o.Incomplete = true
				case files.IsTerraformCode(name):
					o.Generated = append(o.Generated, tfcode.Generated{
						Name: name, Origin: fmt.Sprintf("%s (generate %s)", s.file.Path, label), Code: s.parseGenerated(text, files.CodeFormat(name)),
					})
				case files.IsVariables(name):
					o.Overrides = append(o.Overrides, s.assignments(s.parseGenerated(text, files.VariablesFormat(name))))
				}
			}
		}
	}
}

type generatedKey struct {
	text   string
	format files.Format
}

func (u *reading) parseGenerated(text string, format files.Format) *syntax.File {
	key := generatedKey{text, format}
	if u.generated[key] == nil {
		outline, err := format.Parse(parsable(text))
		if err != nil {
			outline = &syntax.File{Problem: &syntax.Problem{Line: 1, Text: err.Error(), LosesPaths: true}}
		}
		u.generated[key] = outline
	}
	return u.generated[key]
}

// parsable writes the unknown parts of code so that it parses: in a string as an escape that
// gives the mark again, as a name where a value is due, and as nothing at the start of a line.
func parsable(text string) string {
	const marks = eval.Wild + eval.Clock + "\x02"
	if !strings.ContainsAny(text, marks) {
		return text
	}
	var code strings.Builder
	for line := range strings.Lines(text) {
		quoted := false
		for i := range len(line) {
			switch c := line[i]; {
			case !strings.Contains(marks, line[i:i+1]):
				quoted = quoted != (c == '"' && (i == 0 || line[i-1] != '\\'))
				code.WriteByte(c)
			case quoted:
				fmt.Fprintf(&code, `\u%04x`, c)
			case strings.Trim(line, " \t\r\n"+marks) != "":
				code.WriteString("unknown")
			}
		}
	}
	return code.String()
}
