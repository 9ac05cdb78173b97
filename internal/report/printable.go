package report

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// Sentence returns an error's text, with the full stop that Go's errors leave off.
func Sentence(err error) string {
	text := strings.TrimSpace(err.Error())
	if strings.Contains(text, ".\n") && !strings.HasSuffix(text, ".") {
		text += "."
	}
	return text
}

var colourCode = regexp.MustCompile("\x1b\\[[0-9;]*m")

// Printable drops colours, and spells out the characters that could disguise text.
func Printable(text string) string {
	hides := func(r rune) bool {
		return r != '\n' && r != '\t' && unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	}
	text = strings.ToValidUTF8(text, "\uFFFD")
	if !strings.ContainsFunc(text, hides) {
		return text
	}
	var shown strings.Builder
	for _, r := range strings.ReplaceAll(colourCode.ReplaceAllString(text, ""), "\r\n", "\n") {
		if hides(r) {
			fmt.Fprintf(&shown, `\u%04x`, r)
		} else {
			shown.WriteRune(r)
		}
	}
	return shown.String()
}

var lineBreaks = strings.NewReplacer("\n", `\n`, "\t", `\t`)

func oneLine(text string) string { return lineBreaks.Replace(Printable(text)) }
