package gitrepo

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
)

// Change is a file, symlink or submodule that differs between two snapshots.
// A side that lacks it has the zero Entry.
type Change struct {
	Path          string
	Before, After Entry
}

// ChangesSince lists what differs from base. A move is a deletion and an addition.
// go-git's own diff is not used: it takes an unreadable directory for an empty one.
func (s *Snapshot) ChangesSince(base *Snapshot) ([]Change, error) {
	d := differ{base: base, head: s}
	err := d.compare("", base.Root(), s.Root())
	return d.changes, err
}

type differ struct {
	base, head *Snapshot
	changes    []Change
}

func (d *differ) compare(at string, before, after Entry) error {
	if before == after {
		return nil
	}
	old, before, err := unfold(d.base, before)
	if err != nil {
		return fmt.Errorf("reading %s/ at the base: %w", at, err)
	}
	now, after, err := unfold(d.head, after)
	if err != nil {
		return fmt.Errorf("reading %s/: %w", at, err)
	}
	if before != after {
		d.changes = append(d.changes, Change{Path: at, Before: before, After: after})
	}
	for len(old) > 0 || len(now) > 0 {
		var a, b Entry
		switch {
		case len(now) == 0 || len(old) > 0 && old[0].Name < now[0].Name:
			a, old = old[0], old[1:]
		case len(old) == 0 || now[0].Name < old[0].Name:
			b, now = now[0], now[1:]
		default:
			a, b, old, now = old[0], now[0], old[1:], now[1:]
		}
		if a == b {
			continue
		}
		if err := d.compare(path.Join(at, max(a.Name, b.Name)), a, b); err != nil {
			return err
		}
	}
	return nil
}

// unfold returns a directory's children, or else the entry itself.
func unfold(s *Snapshot, entry Entry) (children []Entry, leaf Entry, err error) {
	if entry.Mode != Directory {
		return nil, entry, nil
	}
	children, err = s.List(entry.ID)
	return children, Entry{}, err
}

// maxUndone bounds the commits that a caller goes on to compare with.
const maxUndone = 20

// UndoneSince returns the commits between base and head whose changes a comparison with base alone would
// miss, because a later commit undid them. For the files in byContent, every different version counts.
func (r *Repo) UndoneSince(ctx context.Context, base, head string, byContent ...string) ([]string, error) {
	between, err := r.git(ctx, "rev-list", "^"+base, head, "--")
	if err != nil {
		return nil, err
	}
	now, err := r.Snapshot(ctx, head)
	if err != nil {
		return nil, err
	}
	var undone []string
	shown := map[Change]bool{}
	for _, commit := range append([]string{base}, strings.Fields(between)...) {
		then, err := r.Snapshot(ctx, commit)
		if err != nil {
			return nil, err
		}
		changes, err := now.ChangesSince(then)
		if err != nil {
			return nil, err
		}
		before := len(shown)
		for _, change := range changes {
			if !slices.Contains(byContent, change.Path) {
				change = Change{Path: change.Path}
			}
			shown[change] = true
		}
		if commit != base && len(shown) > before {
			if undone = append(undone, commit); len(undone) > maxUndone {
				return nil, fmt.Errorf("more than %d commits since %.12s could be the merge base", maxUndone, base)
			}
		}
	}
	return undone, nil
}
