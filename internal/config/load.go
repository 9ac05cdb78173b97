package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"syscall"
)

// DefaultFile is where a project keeps its configuration; ".yaml" is read too.
const DefaultFile = ".buildkite/pipeline-gen.yml"

const (
	alternateFile = ".buildkite/pipeline-gen.yaml"
	maxFileSize   = 1 << 20
)

// Read returns the name and content of the configuration that readFile finds from the project's root. Both are empty if
// it has none.
func Read(readFile func(name string) ([]byte, error)) (file string, content []byte, _ error) {
	for _, candidate := range []string{DefaultFile, alternateFile} {
		data, err := readFile(candidate)
		switch {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
			continue
		case err != nil:
			return "", nil, fmt.Errorf("reading %s: %w", candidate, err)
		case len(data) > maxFileSize:
			return "", nil, fmt.Errorf("reading %s: it is larger than %d MiB. Share settings with globs and `each`",
				candidate, maxFileSize>>20)
		case file != "":
			return "", nil, fmt.Errorf("both %s and %s exist. Merge them and delete one", file, candidate)
		}
		file, content = candidate, data
	}
	return file, content, nil
}

// Parse returns a configuration, with the defaults for all that it leaves out. A bad one gives an *Error.
// With a nil repo, its patterns match nothing.
func Parse(file string, content []byte, repo Repository) (*Config, error) {
	r := &reader{repo: cmp.Or[Repository](repo, noRepository{}), foundBy: map[string][]string{}}
	top := values{}
	if root := r.document(content); root != nil {
		// The sections are read last, because their patterns need `ignore` and `terragrunt`.
		for _, sections := range []bool{false, true} {
			part := *root
			part.pairs = slices.DeleteFunc(slices.Clone(root.pairs), func(p pair) bool {
				return (p.key == "images" || p.key == "stacks") != sections
			})
			maps.Copy(top, fileShape.read(r, "", &part).(values))
			r.ignore, _ = top["ignore"].([]string)
			r.terragrunt, _ = top["terragrunt"].(bool)
		}
	}
	if err := r.err(file); err != nil {
		return nil, err
	}
	c := decode[Config](merge(topDefaults, top))
	c.File, c.idle, c.foundBy, c.unexpanded = file, r.idle, r.foundBy, r.unexpanded
	if r.asked {
		c.patterned = content
	}
	c.images, _ = top["images"].(entries)
	c.stacks, _ = top["stacks"].(entries)
	return &c, nil
}
