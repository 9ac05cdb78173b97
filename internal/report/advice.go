package report

import (
	"errors"
	"regexp"
	"strings"

	"pipeline-gen/internal/shell"
	"pipeline-gen/internal/stack"
)

// maxCommentChecks bounds what a comment shows of one stack's checks, in bytes.
const maxCommentChecks = 3 << 10

var planFile = regexp.MustCompile(`/\S*/plan\.json - `)

func plainText(output string) string {
	return strings.Trim(Printable(output), "\n")
}

func indented(text string) string { return "  " + strings.ReplaceAll(text, "\n", "\n  ") }

func (p *page) advice(all []stack.Advice) {
	for _, advice := range all {
		p.line("<p>Advice from %s:</p>", code(advice.Command))
		p.terminal(clip(plainText(advice.Output), maxAnnotation/16/len(all)))
	}
}

// CommentChecks is what a failed policy or the advice commands printed, as a comment may show it.
func CommentChecks(plan *stack.Plan, refusal error, values bool) string {
	var outputs []string
	if policy, failed := errors.AsType[*shell.Error](refusal); failed {
		outputs = append(outputs, policy.Output)
	}
	for _, advice := range plan.Advice {
		outputs = append(outputs, advice.Output)
	}
	for i, output := range outputs {
		lines := strings.Split(plainText(output), "\n")
		for j, line := range lines {
			// conftest names the plan's file, whose path tells a reader nothing.
			lines[j] = planFile.ReplaceAllString(line, "")
			if !values {
				lines[j] = quoted.ReplaceAllString(lines[j], "…")
			}
		}
		outputs[i] = clip(strings.Join(lines, "\n"), maxCommentChecks/len(outputs))
	}
	return strings.TrimSpace(strings.Join(outputs, "\n\n"))
}

func (c Comment) checks(p *page, rows []CommentRow, limit int) {
	cut := 0
	for _, row := range rows {
		if row.Shown.Said == "" {
			continue
		}
		var part page
		// The space keeps a line from being a GitLab command.
		text := " " + strings.ReplaceAll(strings.ReplaceAll(Printable(row.Shown.Said), "```", "``\\u0060"), "\n", "\n ")
		part.line("<p>The checks of %s say:</p>\n\n```text\n%s\n```\n", code(row.Name), text)
		if p.Len()+part.Len() > limit {
			cut++
		} else {
			p.WriteString(part.String())
		}
	}
	if cut > 0 {
		p.line("<p>No room for what the checks of %s say. See %s.</p>", Plural(cut, "stack"), c.buildLink())
	}
}
