package stack

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"pipeline-gen/internal/bundle"
)

// moduleChecksums covers each remote module that init has fetched, by the address of its call.
// A plan holds a module's code, but not the scripts and templates that apply goes on to read.
func (r *session) moduleChecksums() (map[string]string, error) {
	dir := r.inWorkdir(r.dataDir, "modules")
	entries, _ := os.ReadDir(dir)
	checksums := map[string]string{}
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			continue
		}
		checksum, err := treeChecksum(filepath.Join(dir, entry.Name()), func(string) bool { return false })
		if err != nil {
			return nil, fmt.Errorf("reading module %s: %w", entry.Name(), err)
		}
		checksums[entry.Name()] = checksum
	}
	if r.unit != nil && r.unit.source != "" {
		checksums[unitSource] = r.unit.source
	}
	return checksums, nil
}

func treeChecksum(dir string, skip func(file string) bool) (string, error) {
	hash, tree := sha256.New(), os.DirFS(dir)
	err := fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		var content []byte
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == ".git" || entry.Name() == ".hg"):
			return fs.SkipDir
		case !entry.IsDir() && skip(filepath.Join(dir, path)):
			return nil
		case entry.Type() == fs.ModeSymlink:
			var target string
			target, err = fs.ReadLink(tree, path)
			content = []byte(target)
		case entry.Type().IsRegular() && entry.Name() != ".git":
			content, err = fs.ReadFile(tree, path)
		default:
			return nil
		}
		fmt.Fprintf(hash, "%q %v %x\n", path, entry.Type(), sha256.Sum256(content))
		return err
	})
	return hex.EncodeToString(hash.Sum(nil)), err
}

// guardModules refuses a module that is not the one which the plan was made with.
func (r *session) guardModules(planned map[string]string) error {
	now, err := r.moduleChecksums()
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(planned)) {
		if now[name] != planned[name] {
			what := "the source of module " + name
			if name == unitSource {
				what = "the unit's " + unitSource
			}
			return fmt.Errorf("%w: %s has changed since it was made. A fixed `version` or `ref` prevents that", bundle.ErrStale, what)
		}
	}
	return nil
}
