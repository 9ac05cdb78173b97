package config

import (
	"path"
	"slices"

	"github.com/bmatcuk/doublestar/v4"
)

// Former is Stack for one whose code may be gone. A pattern no longer finds such a stack's
// directory or files, but its `frozen`, `protect` and `steps` must still hold for it.
func (c *Config) Former(name, dir string) Stack {
	if _, declared := slices.BinarySearch(c.stacks.declared, name); !declared && c.patterned != nil {
		if then, err := Parse(c.File, c.patterned, formerStack{name, dir}); err == nil {
			return then.Stack(name)
		}
	}
	return c.Stack(name)
}

// formerStack is a Repository that has only one stack's directory. Its one file is the stack's name, from which `files` reads its values.
type formerStack struct{ name, dir string }

func (s formerStack) IsDir(name string) bool { return name == s.dir }
func (s formerStack) Files(string) []string  { return []string{s.name} }

func (s formerStack) StackDirs(glob string, _ []string, _ bool) []string {
	if doublestar.MatchUnvalidated(glob, s.dir) {
		return []string{s.dir}
	}
	return nil
}

// readFromName has each `files` factor take its value from the place that it has in the entry's key.
func (s formerStack) readFromName(r *reader, factors []factor, key string) {
	given := binding{"{dir}": s.dir, "{name}": path.Base(s.dir)}
	for _, f := range factors {
		for _, own := range f.names {
			delete(given, own)
		}
	}
	for i, f := range factors {
		if f.files != "" {
			factors[i].extend = func(b binding) []binding {
				return bindEach(f.names[0], r.valuesInFiles(f.names[0], given.escaped().replace(key), b))
			}
		}
	}
}
