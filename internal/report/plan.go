package report

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/stack"
	"pipeline-gen/internal/tfplan"
)

const openChanges = 10

var actionIcons = map[tfplan.Action]string{
	tfplan.Destroy: "🔴", tfplan.Replace: "🔴", tfplan.Unknown: "🔴", tfplan.Invoke: "🟠", tfplan.Forget: "🟠", tfplan.Update: "🟡", tfplan.Create: "🟢",
	tfplan.Import: "🔵", tfplan.Move: "🔵", tfplan.Output: "⚪",
}

// Plan is a stack's plan for a reviewer. refusal, when not nil, is why it may not be applied.
func Plan(name string, plan *stack.Plan, refusal error) Note {
	var p page
	style := "info"
	if !plan.Harmless() {
		style = "warning"
	}
	p.line("<h4>%s: %s</h4>", code(name), planHeadline(plan))
	if plan.Forecast != "" {
		p.line("<p>🔮 %s</p>", prose(notice.IsForecast.With(plan.Forecast).Text))
	}
	if refusal != nil {
		style = "error"
		p.failure(refusal)
	}
	p.messages("⚠️", slices.Concat(notice.Texts(plan.Warnings), toolWarnings(plan)))

	var dangerous, rest [][]string
	for _, change := range plan.Resources {
		row := []string{actionIcons[change.Action] + " " + change.Action.String(), code(change.Name()), escape(changeDetail(change))}
		if change.Action <= tfplan.Forget {
			dangerous = append(dangerous, row)
		} else {
			rest = append(rest, row)
		}
	}
	if len(rest) <= openChanges {
		dangerous, rest = append(dangerous, rest...), nil
	}
	header := []string{"Action", "Address", "Detail"}
	if len(dangerous) > 0 {
		p.table(header, dangerous, maxAnnotation/2)
	}
	if len(rest) > 0 {
		p.fold(Plural(len(rest), "change")+" that destroy nothing", func() { p.table(header, rest, maxAnnotation*9/16) })
	}
	p.drift(plan.Drift)
	p.advice(plan.Advice)
	p.messages("💡", notice.Texts(plan.Notes))
	if plan.Changes && plan.Text != "" {
		p.fold("Full plan", func() { p.terminal(fitPlan(plan.Text, maxAnnotation-p.Len())) })
	}
	return Note{style, p.String()}
}

func toolWarnings(plan *stack.Plan) (texts []string) {
	for _, warning := range plan.ToolWarnings {
		text := "Terraform warns"
		if warning.Place != "" {
			text += " of `" + warning.Place + "`"
		}
		if warning.More != "" {
			text += " " + warning.More
		}
		texts = append(texts, text+": "+cmp.Or(warning.Summary, "`plan_detail: addresses` hides its words")+".")
	}
	return texts
}

func planHeadline(plan *stack.Plan) string {
	if plan.RunsRemotely {
		return "only validated"
	}
	if !plan.Changes && plan.Incomplete {
		return "planned after the merge"
	}
	if !plan.Changes {
		return "no changes"
	}
	return CountsText(plan.Counts)
}

func changeDetail(change tfplan.Change) string {
	var parts []string
	note := func(text string, when bool) {
		if when {
			parts = append(parts, text)
		}
	}
	attributes := strings.Join(record.Abridge(change.Attributes, 6), ", ")
	replaces := change.Action == tfplan.Replace
	note("because of "+attributes, replaces && attributes != "")
	note(attributes, !replaces && attributes != "")
	note(change.Cause, change.Cause != "")
	note("an old copy, left by an earlier replacement; the live one stays", change.Deposed != "")
	note("created first", replaces && change.CreateFirst)
	note("destroyed first", replaces && !change.CreateFirst)
	note("moved from "+change.From, change.From != "")
	note("imported", change.Imported && change.Action != tfplan.Import)
	note("undoes a change made outside Terraform", change.UndoesDrift)
	return strings.Join(parts, "; ")
}

func driftDetail(drift tfplan.Drift) string {
	if drift.Deleted {
		return "deleted"
	}
	return strings.Join(record.Abridge(drift.Attributes, 6), ", ") + " changed"
}

func (p *page) drift(drifts []tfplan.Drift) {
	var rows [][]string
	for _, drift := range drifts {
		rows = append(rows, []string{code(drift.Address), escape(driftDetail(drift))})
	}
	write := func() { p.table([]string{"Changed outside Terraform", "How"}, rows, maxAnnotation*5/8) }
	switch {
	case len(rows) > openChanges:
		p.fold(Plural(len(rows), "resource")+" changed outside Terraform", write)
	case len(rows) > 0:
		write()
	}
}

var (
	resourceHeading = regexp.MustCompile(`^  # [^(]`)
	dangerHeading   = regexp.MustCompile(`^  # .* (will be destroyed|be replaced)`)
	changeMark      = regexp.MustCompile(`^\s*(-/\+|\+/-|[-+~]) `)
	markColours     = map[string]string{"-": "31", "-/+": "31", "+/-": "31", "+": "32", "~": "33"}
)

// fitPlan colours a plan. If it is then over limit bytes, it keeps what fits, destroys and replacements first.
func fitPlan(text string, limit int) string {
	colour := Style{Colour: true}
	type block struct {
		lines     []string
		dangerous bool
	}
	blocks, size := []*block{{}}, 0
	for line := range strings.SplitSeq(Printable(text), "\n") {
		if resourceHeading.MatchString(line) {
			blocks = append(blocks, &block{dangerous: dangerHeading.MatchString(line)})
			line = colour.bold(line)
		} else if mark := changeMark.FindStringSubmatchIndex(line); mark != nil {
			sign := line[mark[2]:mark[3]]
			line = line[:mark[2]] + colour.paint(markColours[sign], sign) + line[mark[3]:]
		}
		last := blocks[len(blocks)-1]
		last.lines, size = append(last.lines, line), size+len(line)+1
	}

	var fitted strings.Builder
	if size > limit {
		fitted.WriteString("This plan is too long to show whole. Destroys and replacements come first; the rest is in the job's log and the plan's artifact.\n\n")
		isSafe := func(b *block) bool { return !b.dangerous }
		blocks = slices.Concat(slices.DeleteFunc(slices.Clone(blocks), isSafe), slices.DeleteFunc(blocks, func(b *block) bool { return b.dangerous }))
	}
	for _, b := range blocks {
		joined := strings.Join(b.lines, "\n")
		if size > limit {
			// One huge resource must not push out the others.
			joined = clip(joined, limit/16)
		}
		if fitted.Len()+len(joined) >= limit {
			break
		}
		fitted.WriteString(joined + "\n")
	}
	return fitted.String()
}

// PlanText writes a plan's summary for a terminal.
func PlanText(w io.Writer, style Style, name string, plan *stack.Plan) {
	fmt.Fprintln(w, style.bold(oneLine(name)+": "+planHeadline(plan)))
	if plan.Forecast != "" {
		fmt.Fprintln(w, oneLine(notice.IsForecast.With(plan.Forecast).Text))
	}
	for _, change := range plan.Resources {
		action := fmt.Sprintf("%-7s", change.Action)
		if change.Action <= tfplan.Forget {
			action = style.red(action)
		}
		line := "  " + action + "  " + oneLine(change.Name())
		if detail := changeDetail(change); detail != "" {
			line += style.dim("  (" + oneLine(detail) + ")")
		}
		fmt.Fprintln(w, line)
	}
	if len(plan.Drift) > 0 {
		fmt.Fprintln(w, "Changed outside Terraform:")
	}
	for _, drift := range plan.Drift {
		fmt.Fprintf(w, "  %s: %s\n", oneLine(drift.Address), oneLine(driftDetail(drift)))
	}
	for _, advice := range plan.Advice {
		fmt.Fprintf(w, "Advice from %s:\n%s\n", oneLine(advice.Command), indented(plainText(advice.Output)))
	}
	Warnings(w, style, slices.Concat(notice.Texts(plan.Warnings), toolWarnings(plan)))
	for _, note := range plan.Notes {
		fmt.Fprintln(w, "Note:", oneLine(note.Text))
	}
}

// PlanFile is the text that travels with a plan: Terraform's wording, then the summary.
func PlanFile(name string, plan *stack.Plan) []byte {
	var text bytes.Buffer
	if plan.Text != "" {
		text.WriteString(Printable(plan.Text) + "\n\n")
	}
	PlanText(&text, Style{}, name, plan)
	return text.Bytes()
}

// Warnings writes each warning on a line.
func Warnings(w io.Writer, style Style, warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(w, style.yellow("Warning:"), oneLine(warning))
	}
}

// Failure is a job that failed or refused: the cause, the way out and what the tool said.
func Failure(title, name string, err error) Note {
	var p page
	p.line("<h4>%s: %s</h4>", code(name), escape(title))
	p.failure(err)
	return Note{"error", p.String()}
}

func (p *page) failure(err error) {
	p.line("<p>%s</p>", prose(Sentence(err)))
	var tool interface{ ToolOutput() string }
	if errors.As(err, &tool) && strings.TrimSpace(tool.ToolOutput()) != "" {
		p.terminal(clip(Printable(strings.Trim(tool.ToolOutput(), "\n")), maxAnnotation/8))
	}
}

// Passed replaces the annotation of an earlier failure.
func Passed(name, result string) Note {
	return Note{"success", fmt.Sprintf("<p>%s: %s.</p>\n", code(name), escape(result))}
}

// Applied says what was applied, who proposed it, and who approved it and when.
func Applied(name string, apply record.Apply, unproven string) Note {
	var p page
	p.line("<h4>%s: applied %s</h4>", code(name), timestamp(apply.At))
	approval := "It needed no approval."
	if apply.Approver != "" {
		approval = strings.TrimSpace("Approved by <strong>"+escape(apply.Approver)+"</strong> "+timestamp(apply.ApprovedAt)) + "."
	}
	proposal := "Commit " + code(fmt.Sprintf("%.12s", apply.Commit))
	if apply.Proposer != "" {
		proposal += ", proposed by <strong>" + escape(apply.Proposer) + "</strong>"
	}
	p.line("<p>%s. %s The plan had %s.</p>", proposal, approval, CountsText(apply.Counts))
	if unproven != "" {
		p.messages("⚠️", []string{"Its hosts may not run what was applied: " + unproven + "."})
		return Note{"warning", p.String()}
	}
	return Note{"success", p.String()}
}

func timestamp(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.UTC().Format("on 2006-01-02 at 15:04 UTC")
}
