package report

import (
	"fmt"
	"io"
	"strings"

	"pipeline-gen/internal/record"
)

// Mermaid draws the graph, with the selection marked.
func (e Explanation) Mermaid(w io.Writer) {
	fmt.Fprintln(w, "flowchart LR")
	ids := map[record.Item]string{}
	node := func(item record.Item, selected bool, shape string) {
		ids[item] = fmt.Sprintf("%s%d", item.Kind, len(ids))
		line := fmt.Sprintf("  %s"+shape, ids[item], mermaidText(item.Name))
		if selected {
			line += ":::selected"
		}
		fmt.Fprintln(w, line)
	}
	edges := func(from func(string) record.Item, names []string, arrow string, to record.Item) {
		for _, name := range names {
			if id := ids[from(name)]; id != "" {
				fmt.Fprintf(w, "  %s %s %s\n", id, arrow, ids[to])
			}
		}
	}
	for _, image := range e.Images {
		node(record.ImageItem(image.Name), image.Selected, `(["%s"])`)
	}
	for _, stack := range e.Stacks {
		node(record.StackItem(stack.Name), stack.Selected, `["%s"]`)
	}
	for _, image := range e.Images {
		edges(record.ImageItem, []string{image.Parent}, "-->", record.ImageItem(image.Name))
	}
	for _, stack := range e.Stacks {
		edges(record.ImageItem, stack.Launches, "-->", record.StackItem(stack.Name))
		edges(record.StackItem, stack.Needs, "-->", record.StackItem(stack.Name))
		edges(record.StackItem, stack.After, "-. after .->", record.StackItem(stack.Name))
	}
	fmt.Fprintln(w, "  classDef selected fill:#ffe08a,stroke:#b8860b,stroke-width:2px,color:#000")
}

// mermaidText writes as entities the characters that Mermaid or HTML would act on.
func mermaidText(text string) string {
	var out strings.Builder
	for _, r := range oneLine(text) {
		if strings.ContainsRune("\"#&<>`%$\\", r) {
			fmt.Fprintf(&out, "#%d;", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
