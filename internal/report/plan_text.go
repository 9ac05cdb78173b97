package report

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/stack"
	"pipeline-gen/internal/tfplan"
)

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
