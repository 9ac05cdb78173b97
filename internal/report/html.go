package report

import (
	"cmp"
	"fmt"
	"html"
	"path"
	"strings"

	"pipeline-gen/internal/record"
)

// Annotations are written as HTML blocks with no blank line inside. Markdown
// leaves those alone, so escaping HTML is all it takes to keep text as text.

const (
	// maxAnnotation leaves room under Buildkite's 1 MiB for closing tags and redactions.
	maxAnnotation = 1<<20 - 48<<10
	maxPhrase     = 2000
)

// Note is an annotation's body and look.
type Note struct {
	// Style is success, info, warning or error.
	Style string
	Body  string
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

func escape(text string) string { return html.EscapeString(clip(oneLine(text), maxPhrase)) }

func code(text string) string { return "<code>" + escape(text) + "</code>" }

// prose is one of our own messages, in which backticks mark code.
func prose(text string) string {
	var lines []string
	for line := range strings.Lines(clip(text, 8*maxPhrase)) {
		parts := strings.Split(strings.TrimSuffix(line, "\n"), "`")
		if len(parts)%2 == 0 {
			parts = []string{strings.Join(parts, "`")}
		}
		for i, part := range parts {
			parts[i] = escape(part)
			if i%2 == 1 {
				parts[i] = code(part)
			}
		}
		lines = append(lines, strings.Join(parts, ""))
	}
	return strings.Join(lines, "<br>")
}

// link takes a label that is already HTML.
func link(url, label string) string {
	if !strings.HasPrefix(url, "https://") && !strings.HasPrefix(url, "http://") {
		return label
	}
	return `<a href="` + escape(url) + `">` + label + "</a>"
}

// buildLink names a build by the number that ends its URL.
func buildLink(url string) string {
	if url == "" {
		return "a terminal"
	}
	return link(url, "build "+escape(path.Base(url)))
}

// Plural returns a count with its noun.
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// CountsText words a plan's counts, the most dangerous first.
func CountsText(counts record.Counts) string {
	var parts []string
	for _, part := range []struct {
		n    int
		text string
	}{
		{counts.Destroy, "to destroy"}, {counts.Replace, "to replace"}, {counts.Invoke, "to invoke"},
		{counts.Forget, "to forget"}, {counts.Change, "to change"}, {counts.Add, "to add"},
		{counts.Import, "to import"}, {counts.Move, "to move"}, {counts.Other, "other"},
	} {
		if part.n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", part.n, part.text))
		}
	}
	if counts.Output > 0 {
		parts = append(parts, Plural(counts.Output, "output"))
	}
	return cmp.Or(strings.Join(parts, ", "), "no resource changes")
}

// page is an annotation being written.
type page struct {
	strings.Builder
}

func (p *page) line(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

// table writes rows of HTML cells until the page reaches limit bytes, and says how many it left out.
func (p *page) table(header []string, rows [][]string, limit int) {
	p.line("<table>\n<tr><th>%s</th></tr>", strings.Join(header, "</th><th>"))
	for i, row := range rows {
		text := strings.Join(row, "</td><td>")
		if p.Len()+len(text) > limit {
			p.line(`<tr><td colspan="%d">and %d more: see the job's log</td></tr>`, len(header), len(rows)-i)
			break
		}
		p.line("<tr><td>%s</td></tr>", text)
	}
	p.line("</table>")
}

func (p *page) fold(title string, content func()) {
	p.line("<details><summary>%s</summary>", title)
	content()
	p.line("</details>")
}

// messages writes the first few, and folds the rest.
func (p *page) messages(icon string, messages []string) {
	const open, most, room = 5, 50, 64 << 10
	limit := p.Len() + room
	write := func(messages []string) {
		for _, message := range messages {
			if p.Len() < limit {
				p.line("<p>%s %s</p>", icon, prose(message))
			}
		}
	}
	if len(messages) <= open+1 {
		write(messages)
		return
	}
	write(messages[:open])
	p.fold(fmt.Sprintf("%d more", len(messages)-open), func() { write(record.Abridge(messages[open:], most)) })
}

// terminal writes printable text, perhaps coloured, in a fence that it cannot close.
func (p *page) terminal(text string) {
	// A long run of backticks would otherwise need two fences as long.
	const longest = 16
	text = strings.ReplaceAll(text, strings.Repeat("`", longest), strings.Repeat("`", longest-1)+"\\u0060")
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	p.line("\n%sterm\n%s\n%s\n", fence, strings.TrimRight(clip(text, max(0, maxAnnotation-p.Len())), "\n"), fence)
}
