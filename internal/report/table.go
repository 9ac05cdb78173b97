package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode/utf8"
)

func ago(now, then time.Time) string {
	switch age := max(0, now.Sub(then)); {
	case then.IsZero():
		return ""
	case age < time.Minute:
		return "just now"
	case age < time.Hour:
		return Plural(int(age.Minutes()), "minute") + " ago"
	case age < 48*time.Hour:
		return Plural(int(age.Hours()), "hour") + " ago"
	default:
		return Plural(int(age.Hours()/24), "day") + " ago"
	}
}

func textTable(w io.Writer, header []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{header}, rows...) {
		for i, cell := range row {
			row[i] = cmp.Or(oneLine(cell), "-")
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	_ = table.Flush()
}

// width is that of the narrowest terminal in common use.
const width = 80

// fields writes pairs of a name and a value, indented, and leaves out those with no value.
func fields(w io.Writer, pairs ...string) {
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			wrap(w, fmt.Sprintf("  %-10s", pair[0]), pair[1])
		}
	}
}

// wrap writes text after a prefix, and breaks it between words. A word such as a URL is never cut.
func wrap(w io.Writer, prefix, text string) {
	line, isFirst := prefix, true
	for word := range strings.FieldsSeq(oneLine(text)) {
		if !isFirst && utf8.RuneCountInString(line+word) >= width {
			fmt.Fprintln(w, line)
			line = strings.Repeat(" ", len(prefix))
		} else if !isFirst {
			line += " "
		}
		line, isFirst = line+word, false
	}
	fmt.Fprintln(w, line)
}
