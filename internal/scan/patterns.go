package scan

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/gitrepo"
	"pipeline-gen/internal/scan/files"
)

// repository expands the globs in a project's configuration. It works while that is being parsed, so it cannot use the
// configuration.
type repository struct{ *Project }

func (r repository) IsDir(name string) bool {
	return r.tree.Resolve(path.Join(r.root, name)).Mode == gitrepo.Directory
}

func (r repository) Files(glob string) (names []string) {
	for _, file := range r.tree.Glob(files.SplitGlob(path.Join(config.EscapeGlob(r.root), glob))).Files {
		if file.Mode.IsFile() {
			names = append(names, r.relative(file.Via))
		}
	}
	return names
}

func (r repository) StackDirs(glob string, ignore []string, terragrunt bool) []string {
	start, rest := files.SplitGlob(path.Join(config.EscapeGlob(r.root), glob))
	isSearched := func(dir string) bool {
		deep := strings.Contains(rest, "**") || strings.Count(files.Relative(start, dir), "/") <= strings.Count(rest, "/")
		return deep && !slices.Contains(vendored, path.Base(dir)) && !r.matchesAny(ignore, dir)
	}
	var dirs []string
	var code []files.File
	r.tree.Find(start, isSearched, func(dir string, _ []gitrepo.Entry) {
		if doublestar.MatchUnvalidated(glob, r.relative(dir)) && !r.matchesAny(ignore, dir) {
			dirs, code = append(dirs, dir), append(code, r.tree.Children(dir, files.IsTerraformCode).Files...)
		}
	})
	finish := r.tree.Preload(code)
	defer finish()
	slices.Sort(dirs)
	return mapped(slices.DeleteFunc(dirs, func(dir string) bool {
		if terragrunt && r.mayBeUnit(dir) {
			return false
		}
		unit, isUnit := r.terraform.Terragrunt(dir)
		return isUnit && !unit.Plain || !r.terraform.HasBackend(dir, "terraform") && !r.terraform.HasBackend(dir, "tofu")
	}), r.relative)
}
