package stack

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"pipeline-gen/internal/bundle"
)

type fileVersion struct {
	size, modified int64
}

// nearbyFiles lists the files in the directories of the stack and its modules,
// which is where data sources write. Walking the whole checkout would be slow.
func (r *session) nearbyFiles() map[string]fileVersion {
	files := map[string]fileVersion{}
	own := filepath.Join(r.dir, r.dataDir)
	dirs := append([]string{r.stack.Dir}, r.stack.Modules...)
	// In a terminal a file that changes may be the user's own, saved meanwhile. What Terraform writes there stays.
	if !r.Disposable {
		dirs = []string{own}
	}
	for _, dir := range dirs {
		// What cannot be read here, Terraform cannot have written.
		_ = filepath.WalkDir(r.absolute(dir), func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return nil
			}
			name := entry.Name()
			if entry.IsDir() && (name == ".git" || path == filepath.Join(own, "providers") || path == filepath.Join(own, "plugin-cache") || strings.HasPrefix(name, defaultDataDir) && path != own) {
				return filepath.SkipDir
			}
			if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && !strings.Contains(name, ".tfstate") {
				files[path] = fileVersion{info.Size(), info.ModTime().UnixNano()}
			}
			return nil
		})
	}
	return files
}

// madeSince returns the nearby files that are new or changed, and has the new ones removed later.
func (r *session) madeSince(before map[string]fileVersion) (made []string) {
	for path, now := range r.nearbyFiles() {
		then, existed := before[path]
		if existed && then == now {
			continue
		}
		made = append(made, path)
		if !existed {
			r.later(func() error { return os.RemoveAll(path) })
		}
	}
	return made
}

// packFiles adds to a bundle the files that a fresh checkout would lack, and
// the checksums of those that it must already have.
func (r *session) packFiles(b *bundle.Bundle, made []string, shown *tfjson.Plan) error {
	fresh := map[string]bool{}
	consider := func(path string, evenIfOld bool) {
		info, err := os.Stat(path)
		if err == nil && info.Mode().IsRegular() && !fresh[path] {
			if isNew := !info.ModTime().Before(r.began); isNew || evenIfOld {
				fresh[path] = isNew
			}
		}
	}
	for _, input := range r.stack.Inputs {
		if input.File != "" {
			consider(r.absolute(input.Path), true)
		}
	}
	// A file written farther away is found by its name among the plan's values.
	names, outputs := fileNames(shown)
	for _, name := range names {
		// Outside the checkout, a value such as a log group's name may match a busy file by chance.
		isOutput := slices.Contains(outputs, name)
		if !filepath.IsAbs(name) {
			name = filepath.Join(r.dir, name)
		}
		if name != r.backend.LocalPath && (isOutput || within(r.Checkout, name)) {
			consider(name, false)
		}
	}
	made = append(made, filepath.Join(r.dir, lockFile))
	for path, isNew := range fresh {
		if isNew && r.Disposable && within(r.Checkout, path) && !slices.Contains(made, path) {
			r.later(func() error { return os.RemoveAll(path) })
		}
	}
	for _, path := range made {
		if isFile(path) {
			fresh[path] = true
		}
	}

	b.Manifest.Requires = map[string]string{}
	for _, file := range slices.Sorted(maps.Keys(fresh)) {
		content, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		info, err := os.Stat(file)
		if err != nil {
			return err
		}
		name := file
		if relative, err := filepath.Rel(r.Root, file); err == nil && within(r.Checkout, file) {
			name = filepath.ToSlash(relative)
		}
		if fresh[file] && bundle.CanTravel(name) {
			b.Files = append(b.Files, bundle.File{Path: name, Mode: info.Mode().Perm(), Content: content})
		} else {
			b.Manifest.Requires[name] = bundle.Checksum(content)
		}
	}
	return nil
}

// fileNames returns the values that could name a file, of data sources and of resources that change.
// outputs are those among them that a data source says it writes.
func fileNames(shown *tfjson.Plan) (names, outputs []string) {
	collect := func(value string) {
		if len(value) < 1024 && strings.ContainsAny(value, "./") && !strings.ContainsAny(value, "\n\x00") {
			names = append(names, value)
		}
	}
	for _, change := range shown.ResourceChanges {
		if !change.Change.Actions.NoOp() {
			eachString(change.Change.After, collect)
		}
	}
	for _, resource := range priorResources(shown) {
		if resource.Mode == tfjson.DataResourceMode {
			eachString(resource.AttributeValues, collect)
			eachString(resource.AttributeValues["output_path"], func(name string) { outputs = append(outputs, name) })
		}
	}
	return unique(names), outputs
}

// unpackFiles writes a bundle's lock file, which init needs, or else its other files, which init could overwrite.
func (r *session) unpackFiles(b *bundle.Bundle, lock bool) error {
	var files []bundle.File
	for _, file := range b.Files {
		if (file.Path == path.Join(r.stack.Dir, lockFile)) != lock {
			continue
		}
		if !lock && !r.Disposable && r.isUsersOwn(file) {
			return fmt.Errorf("the plan was made with another %s than the one here.\nMove that file away, or make a new plan", file.Path)
		}
		files = append(files, file)
	}
	undo, err := bundle.Write(r.Root, files)
	// The lock file is put back by preserveLockFile.
	if !lock {
		r.later(undo)
	}
	return err
}

// isUsersOwn reports whether unpacking a file would replace one that this session did not make.
func (r *session) isUsersOwn(file bundle.File) bool {
	info, err := os.Stat(r.absolute(file.Path))
	if err != nil || !info.ModTime().Before(r.began) {
		return false
	}
	content, err := os.ReadFile(r.absolute(file.Path))
	return err != nil || !slices.Equal(content, file.Content)
}

func (r *session) guardRequiredFiles(manifest bundle.Manifest) error {
	for _, name := range slices.Sorted(maps.Keys(manifest.Requires)) {
		if content, err := os.ReadFile(r.absolute(name)); err != nil || bundle.Checksum(content) != manifest.Requires[name] {
			return fmt.Errorf("the plan depends on %s, which is missing here or has changed.\n"+
				"Make a new plan. A file made at plan time travels with the plan only if it is written inside the project, as under `path.module`", name)
		}
	}
	return nil
}
