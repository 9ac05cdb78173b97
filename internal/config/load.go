package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"syscall"
)

// DefaultFile is where a project keeps its configuration; ".yaml" is read too.
const DefaultFile = ".buildkite/pipeline-gen.yml"

const (
	alternateFile = ".buildkite/pipeline-gen.yaml"
	maxFileSize   = 1 << 20
)

// Load reads the configuration of the project at the root of fsys. A project
// that has none gets the defaults. A bad file gives an *Error.
func Load(fsys fs.FS) (*Config, error) {
	var file string
	var content []byte
	for _, candidate := range []string{DefaultFile, alternateFile} {
		data, err := readBounded(fsys, candidate)
		switch {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
			continue
		case err != nil:
			return nil, fmt.Errorf("reading %s: %w", candidate, err)
		case file != "":
			return nil, fmt.Errorf("both %s and %s exist. Merge them and delete one", file, candidate)
		}
		file, content = candidate, data
	}
	return parse(file, content)
}

func readBounded(fsys fs.FS, name string) ([]byte, error) {
	file, err := fsys.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("it is larger than %d MiB. Share settings with globs and `each`", maxFileSize>>20)
	}
	return data, err
}

func parse(file string, content []byte) (*Config, error) {
	r := &reader{}
	var top values
	if root := r.document(content); root != nil {
		top, _ = fileShape.read(r, "", root).(values)
	}
	if err := r.err(file); err != nil {
		return nil, err
	}
	c := decode[Config](merge(merge(nil, topDefaults), top))
	c.File = file
	c.images, _ = top["images"].(entries)
	c.stacks, _ = top["stacks"].(entries)
	return &c, nil
}
