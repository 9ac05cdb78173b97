package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
)

// Text writes the explanation for people.
func (e Explanation) Text(w io.Writer, style Style) {
	what := cmp.Or(selected(e.decision), "nothing: there is nothing to do")
	heading := fmt.Sprintf("A %s build of %.12s selects %s.", e.Kind, e.Commit, what)
	fmt.Fprintf(w, "%s\n%s\n", style.bold(heading), Printable(e.Basis))
	if e.Rollback {
		fmt.Fprintln(w, "This is a rollback: every apply asks.")
	}
	for i, items := range [][]Explained{e.Images, e.Stacks} {
		if len(items) > 0 {
			fmt.Fprintf(w, "\n%s\n", style.bold([]string{"Images", "Stacks"}[i]))
		}
		for _, item := range items {
			item.text(w, style, e.decision.Everything)
		}
	}
	if len(e.LeftOut) > 0 {
		fmt.Fprintf(w, "\n%s\n", style.bold("Left out"))
	}
	for _, text := range e.LeftOut {
		fmt.Fprintln(w, " ", oneLine(text))
	}
	if len(e.Warnings) > 0 {
		fmt.Fprintln(w)
	}
	Warnings(w, style, e.Warnings)
}

func (item Explained) text(w io.Writer, style Style, everything notice.Reason) {
	if item.Selected {
		fmt.Fprintf(w, "  %s %s\n", style.green("*"), oneLine(item.Name))
	} else {
		fmt.Fprintln(w, style.dim("  - "+oneLine(item.Name)+" (not selected)"))
	}
	// The heading has said why everything is selected.
	own := slices.DeleteFunc(slices.Clone(item.Reasons), func(reason notice.Reason) bool { return reason == everything })
	why := record.Abridge(notice.Texts(own), 5)
	if !item.ValidateOnly.IsZero() {
		why = append([]string{notice.OnlyValidated.With(item.ValidateOnly).Text}, why...)
	}
	if item.Conditional != nil && *item.Conditional {
		why = append(why, item.condition.Text)
	}
	if item.Frozen != "" {
		why = append(why, "frozen: "+item.Frozen)
	}
	for _, reason := range why {
		fmt.Fprintf(w, "      %s\n", oneLine(reason))
	}
	for _, problem := range item.Problems {
		fmt.Fprintf(w, "      %s %s\n", style.yellow("Problem:"), oneLine(problem))
	}
	if len(item.Inputs) == 0 {
		return
	}
	fmt.Fprintln(w, "    Inputs:")
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, input := range item.Inputs {
		why := input.Why
		if input.File != "" {
			why += fmt.Sprintf(" at %s:%d", input.File, input.Line)
		}
		fmt.Fprintf(table, "      %s\t%s\n", oneLine(input.Path), oneLine(why))
	}
	_ = table.Flush()
	if len(item.Hashed) > 0 {
		fmt.Fprintln(w, "    Its fingerprint covers:")
	}
	for _, line := range item.Hashed {
		fmt.Fprintf(w, "      %s\n", oneLine(line))
	}
}
