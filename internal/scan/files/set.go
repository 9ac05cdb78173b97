package files

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"pipeline-gen/internal/gitrepo"
)

// Set is the files that a path or pattern stands for, with the symlinks that
// lead to them. Sets are shared, and must not be changed.
type Set struct {
	Files []File
	// Found says that the set holds something other than dangling symlinks.
	Found bool

	findLinked, findRegular sync.Once
	linked, regular         []File
}

// Linked returns the files that are reached through a symlink.
func (s *Set) Linked() []File {
	s.findLinked.Do(func() {
		for _, file := range s.Files {
			if file.Path != file.Via && file.Mode != gitrepo.Submodule {
				s.linked = append(s.linked, file)
			}
		}
	})
	return s.linked
}

// Regular returns the files without the symlinks and submodules. The result must not be changed.
func (s *Set) Regular() []File {
	s.findRegular.Do(func() {
		isOther := func(file File) bool { return !file.Mode.IsFile() }
		if s.regular = s.Files; slices.ContainsFunc(s.Files, isOther) {
			s.regular = slices.DeleteFunc(slices.Clone(s.Files), isOther)
		}
	})
	return s.regular
}

// IsOnly reports whether the set is the file at this very path, with no symlink on the way.
func (s *Set) IsOnly(name string) bool {
	return s.Found && len(s.Files) == 1 && s.Files[0].Path == name
}

func (s *Set) add(target Target) {
	s.Files = append(s.Files, target.Links...)
	if target.Mode != 0 && target.Mode != gitrepo.Directory {
		s.Files, s.Found = append(s.Files, target.File), true
	}
}

// Without returns the set itself if it has no file to leave out.
func (s *Set) Without(excluded func(via string) bool) *Set {
	matches := func(file File) bool { return excluded(file.Via) }
	if !slices.ContainsFunc(s.Files, matches) {
		return s
	}
	// The second copy lets go of the room that the first had for every file.
	return &Set{Files: slices.Clone(slices.DeleteFunc(slices.Clone(s.Files), matches)), Found: true}
}

type setKey struct{ kind, path string }

func (t *Tree) cachedSet(key setKey, build func() *Set) *Set {
	set, cached := t.sets[key]
	if !cached {
		set = build()
		t.sets[key] = set
	}
	return set
}

type exclusion struct {
	from    *Set
	pattern string
}

// Except returns set without the files that match pattern, or lie below a match.
// Stacks that share a set and an exclusion share the result too.
func (t *Tree) Except(set *Set, pattern string) *Set {
	key := exclusion{set, pattern}
	if t.remainders[key] == nil {
		t.remainders[key] = set.Without(func(via string) bool { return MatchBelow(pattern, via) })
	}
	return t.remainders[key]
}

// One returns the file at a path, or only the symlinks on the way to a directory.
func (t *Tree) One(name string) *Set {
	return t.cachedSet(setKey{"one", name}, func() *Set {
		set := &Set{}
		set.add(t.Resolve(name))
		return set
	})
}

// Named returns what Children does, and caches it under kind, because every stack of a directory asks for the same
// files.
func (t *Tree) Named(dir, kind string, wanted func(name string) bool) *Set {
	return t.cachedSet(setKey{kind, dir}, func() *Set { return t.Children(dir, wanted) })
}

// All returns the file at a path, or everything below a directory.
func (t *Tree) All(name string) *Set {
	return t.cachedSet(setKey{"all", name}, func() *Set { return t.walk(name, everything) })
}

// Children returns the files right in dir whose names are wanted.
func (t *Tree) Children(dir string, wanted func(name string) bool) *Set {
	set := &Set{}
	for _, entry := range t.List(dir) {
		if entry.Mode != gitrepo.Directory && wanted(entry.Name) {
			set.add(t.follow(dir, dir, entry))
		}
	}
	return set
}

func (t *Tree) follow(dir, via string, entry gitrepo.Entry) Target {
	name := Join(dir, entry.Name)
	target := Target{File: File{Path: name, Via: name, ID: entry.ID, Mode: entry.Mode}}
	if entry.Mode == gitrepo.Symlink {
		target = t.Resolve(name)
	}
	if via != dir {
		target.Via = Join(via, entry.Name)
		for i := range target.Links {
			target.Links[i].Via = target.Via
		}
	}
	return target
}

// Glob returns the files below dir that match pattern.
func (t *Tree) Glob(dir, pattern string) *Set {
	return t.cachedSet(setKey{"glob " + pattern, dir}, func() *Set {
		levels := strings.Count(pattern, "/")
		return t.walk(dir, filter{
			enter: func(_ File, below string) bool {
				return strings.Contains(pattern, "**") || strings.Count(below, "/") < levels
			},
			keep: func(_ File, below string) bool {
				// An invalid pattern matches every file, because selecting too much is safer than missing a change.
				matched, err := doublestar.Match(pattern, below)
				return matched || err != nil
			},
		})
	})
}

// filter says what a walk takes. below is the path from where the walk began.
type filter struct {
	enter func(dir File, below string) bool
	keep  func(file File, below string) bool
}

var everything = filter{
	enter: func(File, string) bool { return true },
	keep:  func(File, string) bool { return true },
}

func (t *Tree) walk(name string, f filter) *Set {
	start := t.Resolve(name)
	w := walker{tree: t, set: &Set{}, visits: map[string]int{}}
	w.set.add(start)
	if start.Mode == gitrepo.Directory {
		w.directory(start.File, ".", f)
	}
	return w.set
}

type walker struct {
	tree   *Tree
	set    *Set
	visits map[string]int
}

// maxVisits bounds how often a walk enters one directory, because a cycle of symlinks gives it endlessly many paths.
const maxVisits = 8

func (w *walker) directory(dir File, below string, f filter) {
	w.visits[dir.Path]++
	switch visits := w.visits[dir.Path]; {
	case visits > maxVisits:
		return
	case visits == maxVisits:
		f = everything
	}
	for _, entry := range w.tree.List(dir.Path) {
		target, name := w.tree.follow(dir.Path, dir.Via, entry), Join(below, entry.Name)
		switch {
		case target.Mode == gitrepo.Directory:
			if f.enter(target.File, name) {
				w.set.add(target)
				w.directory(target.File, name, f)
			}
		case target.Mode == gitrepo.Submodule && f.enter(target.File, name), f.keep(target.File, name):
			w.set.add(target)
		}
	}
}

// SplitGlob parts a pattern into the directory that holds all its matches, and the rest.
func SplitGlob(pattern string) (dir, rest string) {
	dir, rest = doublestar.SplitPattern(pattern)
	return path.Clean(dir), rest
}

const globCharacters = `*?[{\`

// IsGlob reports whether pattern has any character that is special in a glob.
func IsGlob(pattern string) bool { return strings.ContainsAny(pattern, globCharacters) }

// MatchBelow reports whether name, or a directory that holds it, matches pattern.
func MatchBelow(pattern, name string) bool {
	return strings.Contains(name, firstLiteral(pattern)) &&
		(doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern+"/**", name))
}

// firstLiteral returns text that every match of pattern holds. Looking for it is much cheaper than matching.
func firstLiteral(pattern string) string {
	literal := strings.TrimLeft(pattern, "*?/")
	if end := strings.IndexAny(literal, globCharacters); end >= 0 {
		literal = literal[:end]
	}
	// "docs/**" matches "docs" too.
	return strings.TrimRight(literal, "/")
}
