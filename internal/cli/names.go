package cli

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/graph"
)

func imageNames(g *graph.Graph) (names []string) {
	for _, image := range g.Images {
		names = append(names, image.Name)
	}
	return names
}

func stackNames(g *graph.Graph) (names []string) {
	for _, stack := range g.Stacks {
		names = append(names, stack.Name)
	}
	return names
}

// match finds one of names as typed, or as a shell completes it, or says what may have been meant.
func (p *project) match(g *graph.Graph, typed, what string, names []string) (string, error) {
	clean := path.Clean(typed)
	for _, name := range []string{typed, clean} {
		if slices.Contains(names, name) {
			return name, nil
		}
	}
	var inDir []string
	for _, stack := range g.Stacks {
		if slices.Contains(names, stack.Name) && (stack.Dir == clean || isSameDir(typed, filepath.Join(p.root, stack.Dir))) {
			inDir = append(inDir, fmt.Sprintf("%q", stack.Name))
		}
	}

	hint := ""
	switch nearest := config.Nearest(clean, names); {
	case len(inDir) > 0:
		hint = " Name a stack of that directory: " + strings.Join(inDir, ", ") + "."
	case g.Image(clean) != nil:
		hint = " That is an image: see `pipeline-gen image --help`."
	case g.Stack(clean) != nil:
		hint = " That is a stack: see `pipeline-gen plan --help`."
	case nearest != "":
		hint = fmt.Sprintf(" The nearest is %q.", nearest)
	}
	return "", fmt.Errorf("there is no %s %q.%s\nRun `pipeline-gen explain --worktree` to list them all, uncommitted ones too", what, typed, hint)
}

func isSameDir(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
