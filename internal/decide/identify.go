package decide

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/record"
)

// identities pairs a commit's stacks with the ledger's entries.
type identities struct {
	// ids holds each stack's, by its name.
	ids map[string]record.ID
	// unpaired are the entries that may have resources, and that no stack of the commit has.
	unpaired []*record.Entry
}

// IDs returns the ID of each of a commit's stacks, by name, and the entries that none of them has.
func IDs(facts Facts) (ids map[string]record.ID, unpaired []*record.Entry) {
	found := identify(facts)
	return found.ids, found.unpaired
}

// identify goes by the state's address first, so that a renamed stack keeps its entry. A stack whose address
// has changed keeps it too, by its name. Its plan then has to show that the state came along.
func identify(facts Facts) identities {
	g, found := facts.Graph, identities{ids: map[string]record.ID{}}
	ledger := cmp.Or(facts.Ledger, record.NewLedger())
	entries := stackEntries(ledger)
	byName, byAddress, byLeft := map[string]*record.Entry{}, map[string]*record.Entry{}, map[string]*record.Entry{}
	for _, entry := range entries {
		byName[entry.Name], byAddress[entry.Address] = entry, entry
		for _, left := range entry.Left {
			byLeft[left.Address] = entry
		}
	}
	delete(byAddress, "")
	delete(byLeft, "")
	live := map[string]bool{}
	for _, stack := range g.Stacks {
		live[stack.State] = stack.State != ""
	}
	taken := map[record.ID]bool{}
	for _, entryOf := range []func(*graph.Stack) *record.Entry{
		func(s *graph.Stack) *record.Entry {
			// A key that is mistyped as an orphan's must not make the stack that orphan.
			if own, there := byName[s.Name], byAddress[s.State]; own != nil && there != nil && own != there && !live[own.Address] && ledger.Orphans[there.ID].ID != "" {
				return own
			}
			return byAddress[s.State]
		},
		func(s *graph.Stack) *record.Entry { return byLeft[s.State] },
		func(s *graph.Stack) *record.Entry { return byName[s.Name] },
		func(s *graph.Stack) *record.Entry { return byName[facts.earlierName(s.Name)] },
	} {
		for _, stack := range g.Stacks {
			if entry := entryOf(stack); entry != nil && found.ids[stack.Name] == "" && !taken[entry.ID] {
				found.ids[stack.Name], taken[entry.ID] = entry.ID, true
			}
		}
	}
	for _, stack := range g.Stacks {
		if found.ids[stack.Name] == "" {
			id := unusedID(stack.Name, func(id record.ID) bool { return ledger.Entries[id] != nil || taken[id] })
			found.ids[stack.Name], taken[id] = id, true
		}
	}
	found.unpaired = slices.DeleteFunc(entries, func(entry *record.Entry) bool { return taken[entry.ID] || live[entry.Address] })
	return found
}

// stackEntries returns those that stand for a state in use, with the newest last. Two builds that could not see each other
// may have given one state two entries, and a migration leaves one behind.
func stackEntries(ledger *record.Ledger) []*record.Entry {
	entries := slices.SortedFunc(maps.Values(ledger.Entries), func(a, b *record.Entry) int {
		return cmp.Or(cmp.Compare(a.Revision, b.Revision), a.Newest-b.Newest, cmp.Compare(b.ID, a.ID))
	})
	newest, leftAt := map[string]*record.Entry{}, map[record.ID]int64{}
	for _, entry := range entries {
		newest[entry.Address] = entry
		for _, left := range entry.Left {
			if left.ID != entry.ID {
				leftAt[left.ID] = entry.Revision
			}
		}
	}
	return slices.DeleteFunc(entries, func(entry *record.Entry) bool {
		return entry.ID.Item().Kind != record.Stack || leftAt[entry.ID] > entry.Revision || entry.Address != "" && newest[entry.Address] != entry
	})
}

// unusedID is the stack's name, unless a stack that once had that name still goes by it.
func unusedID(name string, isUsed func(record.ID) bool) record.ID {
	id := record.StackItem(name).ID()
	for n := 2; isUsed(id); n++ {
		id = record.StackItem(fmt.Sprint(name, "#", n)).ID()
	}
	return id
}

func (f Facts) earlierName(name string) (was string) {
	for _, change := range f.Changes {
		was = cmp.Or(was, change.Delta.Moved[name])
	}
	return was
}

// PlaceOf returns a stack's name, and where its code and its state are.
func PlaceOf(stack *graph.Stack) record.Place {
	return record.Place{Name: stack.Name, Dir: stack.Dir, Address: stack.State, FoundBy: stack.FoundBy}
}
