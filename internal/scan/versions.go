package scan

import (
	"pipeline-gen/internal/graph"
)

// versions reads an item's version files, which only the commands that run its tool need.
func (p *Project) versions(names, required []string) (graph.Versions, error) {
	versions := graph.Versions{Required: required}
	for _, name := range names {
		if file := p.tree.Resolve(name); file.Mode.IsFile() {
			text, _ := p.tree.Text(file.File)
			versions.Files = append(versions.Files, graph.VersionFile{Path: p.relative(name), Text: text})
		}
	}
	return versions, p.tree.Err()
}
