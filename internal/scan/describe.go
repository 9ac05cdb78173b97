package scan

import (
	"path"
	"slices"

	"pipeline-gen/internal/gitrepo"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/scan/inputs"
)

// describe lists what is watched, with the files that symlinks add.
func (p *Project) describe(list *inputs.List) []graph.Input {
	var described []graph.Input
	seen := map[graph.Input]bool{}
	add := func(input graph.Input) {
		if !seen[input] {
			seen[input], described = true, append(described, input)
		}
	}
	for _, watch := range list.Watches {
		add(graph.Input{Path: p.relative(watch.Path), Why: watch.Why, File: p.relative(watch.File), Line: watch.Line})
		for _, file := range watch.Set.Files {
			if file.Path != file.Via && file.Mode != gitrepo.Submodule {
				add(graph.Input{Path: p.relative(file.Path), Why: "symlink from " + p.relative(file.Via)})
			}
		}
	}
	return described
}

// dropOthersFiles keeps items that share a directory from watching each other's variable and backend
// files. Each item still watches the files that its own settings name.
func (p *Project) dropOthersFiles(list *inputs.List, named [][]string) {
	dropped := map[string]bool{}
	for _, name := range slices.Concat(named...) {
		dropped[path.Join(p.root, name)] = true
	}
	list.DropOwned(func(via string) bool { return dropped[via] })
}
