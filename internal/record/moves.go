package record

import (
	"maps"
	"slices"
)

// Moves holds the revision at which each of an item's outputs last moved. It holds no value, and no hash of one.
type Moves struct {
	// All is the last revision at which any output may have moved. Named holds the outputs that are known to have moved
	// since then.
	All   int64            `json:"all,omitempty"`
	Named map[string]int64 `json:"named,omitempty"`
	// Applied is when an apply last started.
	Applied int64 `json:"applied,omitempty"`
}

// maxNamed bounds the size of an entry.
const maxNamed = 50

// With returns the moves with these outputs added, as moved at a revision.
func (m Moves) With(outputs []string, revision int64) Moves {
	named := map[string]int64{}
	maps.Copy(named, m.Named)
	for _, output := range outputs {
		named[output] = revision
	}
	if len(named) > maxNamed {
		return m.InDoubt(revision)
	}
	m.Named = named
	return m
}

// InDoubt returns the moves once any output may have moved.
func (m Moves) InDoubt(revision int64) Moves { return Moves{All: revision, Applied: m.Applied} }

// Since returns the outputs that a reader uses, and that have moved since a revision. doubt says that others may have.
func (m Moves) Since(revision int64, read Read) (moved []string, doubt bool) {
	for _, output := range slices.Sorted(maps.Keys(m.Named)) {
		if m.Named[output] > revision && (read.Uses != NamedOutputs || slices.Contains(read.Outputs, output)) {
			moved = append(moved, output)
		}
	}
	hasApplied := read.Uses == AnyApply && m.Applied > revision
	return moved, m.All > revision || hasApplied
}
