package scan

import (
	"cmp"
	"path"

	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/scan/files"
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
		for _, file := range watch.Set.Linked() {
			add(graph.Input{Path: p.relative(file.Path), Why: "symlink from " + p.relative(file.Via)})
		}
	}
	return described
}

// siblings are the items that share a directory. None of them watches the variable and backend
// files of the others, only those that its own settings name.
type siblings struct {
	count int
	named map[string]bool
	// kept holds each shared set without those files, so that all siblings share one copy.
	kept map[*files.Set]*files.Set
}

// with adds an item, whose settings name some files. A nil receiver has none yet.
func (s *siblings) with(root string, named []string) *siblings {
	s = cmp.Or(s, &siblings{named: map[string]bool{}, kept: map[*files.Set]*files.Set{}})
	s.count++
	for _, name := range named {
		s.named[path.Join(root, name)] = true
	}
	return s
}

func (s *siblings) dropOthersFiles(list *inputs.List) {
	for i, watch := range list.Watches {
		if s == nil || s.count < 2 || !watch.Owned {
			continue
		}
		if s.kept[watch.Set] == nil {
			s.kept[watch.Set] = watch.Set.Without(func(via string) bool { return s.named[via] })
		}
		list.Watches[i].Set = s.kept[watch.Set]
	}
}
