package tfcode

import (
	"path"
	"strings"

	"pipeline-gen/internal/scan/eval"
	"pipeline-gen/internal/scan/files"
)

// Unit is what a directory's Terragrunt file says.
type Unit struct {
	// Plain says that the file adds nothing to the Terraform code beside it.
	Plain bool
	// Sources are the local directories that it takes its code from.
	Sources []string
}

// Terragrunt returns the Terragrunt unit in dir, if there is one.
func (r *Reader) Terragrunt(dir string) (Unit, bool) {
	for _, file := range r.tree.Children(dir, func(name string) bool { return name == files.TerragruntFile }).Files {
		if !file.Mode.IsFile() {
			continue
		}
		outline := r.tree.Parse(file, files.NativeHCL)
		if outline == nil {
			break
		}
		unit := Unit{Plain: outline.Problem == nil && len(outline.Attrs) == 0}
		for _, b := range outline.Blocks {
			unit.Plain = unit.Plain && b.Type == "terraform" && len(b.Blocks) == 0
			if b.Type != "terraform" {
				continue
			}
			for _, source := range eval.Constants.Attr(b.Attr("source")).Texts() {
				from := dir
				if rest, fromTop := strings.CutPrefix(source, eval.Wild+"/"); fromTop {
					// An unknown prefix is taken to be the top of the repository, because it is most likely get_repo_root().
					from, source = ".", rest
				}
				unit.Sources = append(unit.Sources, path.Join(from, source))
				unit.Plain = unit.Plain && path.Join(from, source) == dir
			}
		}
		return unit, true
	}
	return Unit{}, false
}
