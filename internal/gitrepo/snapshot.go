package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Mode is the kind of a tree entry, as git numbers it.
type Mode uint32

// The modes that git records.
const (
	Directory  Mode = 0o040000
	Regular    Mode = 0o100644
	Executable Mode = 0o100755
	Symlink    Mode = 0o120000
	Submodule  Mode = 0o160000
)

// IsFile reports whether the mode is a regular or executable file's.
func (m Mode) IsFile() bool { return m == Regular || m == Executable }

// Entry is one name in a directory.
type Entry struct {
	Name string
	ID   ID
	Mode Mode
}

// Snapshot is a repository's files at one moment. It reads them on demand,
// and is safe for concurrent use.
type Snapshot struct {
	repo *Repo
	root ID
}

// Snapshot returns a commit's tree.
func (r *Repo) Snapshot(ctx context.Context, commit string) (*Snapshot, error) {
	if id, err := parseID(commit); err == nil && r.objects.direct != nil && len(id) == r.objects.idSize {
		if data, err := r.objects.direct.read(id); err == nil && strings.HasPrefix(data, "tree ") {
			return r.snapshotOf(data)
		}
	}
	resolved, err := r.Resolve(ctx, commit)
	if err != nil {
		return nil, err
	}
	id, err := parseID(resolved)
	if err != nil {
		return nil, err
	}
	data, err := r.objects.read(id)
	if err != nil {
		return nil, fmt.Errorf("reading commit %s: %w", commit, err)
	}
	return r.snapshotOf(data)
}

func (r *Repo) snapshotOf(commitObject string) (*Snapshot, error) {
	firstLine, _, _ := strings.Cut(commitObject, "\n")
	root, err := parseID(strings.TrimPrefix(firstLine, "tree "))
	if err != nil {
		return nil, fmt.Errorf("reading a commit: %w", err)
	}
	return &Snapshot{repo: r, root: root}, nil
}

// Repo returns the repository that the snapshot is of.
func (s *Snapshot) Repo() *Repo { return s.repo }

// Root returns the top directory.
func (s *Snapshot) Root() Entry { return Entry{ID: s.root, Mode: Directory} }

// List returns a directory's entries, sorted by name. The caller must not change them.
func (s *Snapshot) List(dir ID) ([]Entry, error) {
	store := s.repo.objects
	if entries, cached := store.trees.Load(dir); cached {
		return entries.([]Entry), nil
	}
	data, err := store.read(dir)
	if err != nil {
		return nil, err
	}
	entries, err := parseTree(data, store.idSize)
	if err != nil {
		return nil, fmt.Errorf("tree %s: %w", dir, err)
	}
	store.trees.Store(dir, entries)
	return entries, nil
}

// Read returns a file's content, or a symlink's target.
func (s *Snapshot) Read(blob ID) (string, error) { return s.repo.objects.read(blob) }

// Prefetch announces blobs that will be read, so that a partial clone fetches them all at once.
func (s *Snapshot) Prefetch(blobs []ID) {
	// Reading a blob that did not arrive fetches it alone, or reports why it cannot.
	_ = s.repo.objects.prefetch(blobs)
}

// parseTree is used in place of go-git's decoder, which knows only SHA-1 and copies every name.
func parseTree(data string, idSize int) ([]Entry, error) {
	entries := make([]Entry, 0, len(data)/(idSize+16)+1)
	for data != "" {
		header, rest, _ := strings.Cut(data, "\x00")
		digits, name, _ := strings.Cut(header, " ")
		mode, err := strconv.ParseUint(digits, 8, 32)
		if err != nil || name == "" || len(rest) < idSize {
			return nil, errors.New("it is corrupt. Clone afresh")
		}
		entries = append(entries, Entry{Name: name, ID: ID(rest[:idSize]), Mode: canonical(Mode(mode))})
		data = rest[idSize:]
	}
	// Git sorts a directory as if its name ended in a slash.
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, nil
}

// canonical drops the permission bits that early versions of git recorded.
func canonical(mode Mode) Mode {
	const kindBits, fileKind, runBit = 0o170000, 0o100000, 0o100
	switch {
	case mode&kindBits != fileKind:
		return mode & kindBits
	case mode&runBit != 0:
		return Executable
	default:
		return Regular
	}
}
