package setup

import (
	"slices"
	"strings"

	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
)

// someOf lists names on part of a line. `explain` gives each image's and stack's problems in full.
func someOf(names []string) string {
	if slices.Equal(names, []string{"."}) {
		return "stack ."
	}
	return strings.Join(record.Abridge(names, 2), ", ")
}

// problems words each problem once, after the names of those that have it.
func problems(g *graph.Graph, except ...notice.WarningKind) (lines []string) {
	var order []string
	names := map[string][]string{}
	note := func(name string, problems []notice.Warning) {
		for _, problem := range problems {
			if slices.Contains(except, problem.Kind) {
				continue
			}
			if names[problem.Text] = append(names[problem.Text], name); len(names[problem.Text]) == 1 {
				order = append(order, problem.Text)
			}
		}
	}
	for _, image := range g.Images {
		note("image "+image.Name, image.Problems)
	}
	for _, stack := range g.Stacks {
		note(stack.Name, stack.Problems)
	}
	for _, text := range order {
		lines = append(lines, someOf(names[text])+": "+text)
	}
	return lines
}
