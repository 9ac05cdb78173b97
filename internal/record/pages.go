package record

import (
	"fmt"
	"hash/fnv"
	"maps"
)

// entriesPerPage keeps a page small, since a job reads only those of its own few items.
const entriesPerPage = 128

// ledgerHead is all of a stored ledger that is not kept by item.
type ledgerHead struct {
	Ledger
	Pages int `json:"pages"`
}

func pageOf(id ID, pages int) int {
	hash := fnv.New32a()
	hash.Write([]byte(id))
	return int(hash.Sum32() % uint32(pages))
}

// Records returns the records in which a build stores the ledger, with their keys. The head comes last.
func (l *Ledger) Records(keys Keys) (names []string, records []any) {
	pages := make([]*Ledger, len(l.Entries)/entriesPerPage+1)
	for i := range pages {
		pages[i] = NewLedger()
		names, records = append(names, keys.LedgerPage(i)), append(records, pages[i])
	}
	for id, entry := range l.Entries {
		page := pages[pageOf(id, len(pages))]
		page.Entries[id] = entry
		copyKey(page.Owed, l.Owed, id)
		copyKey(page.Remarks, l.Remarks, id)
		copyKey(page.Orphans, l.Orphans, id)
		copyKey(page.Tip.Wanted, l.Tip.Wanted, id)
	}
	tip := Tip{Commit: l.Tip.Commit, SeenBy: l.Tip.SeenBy, Earlier: l.Tip.Earlier, Ledger: l.Tip.Ledger}
	head := ledgerHead{Ledger{Tip: tip, CarriedBy: l.CarriedBy, Baseline: l.Baseline, Unstarted: l.Unstarted}, len(pages)}
	return append(names, keys.Ledger()), append(records, head)
}

func copyKey[V any](to, from map[ID]V, id ID) {
	if value, has := from[id]; has {
		to[id] = value
	}
}

// Ledger reads the ledger that a build stored. With ids, it may leave out the other items.
func (r Reader) Ledger(ids ...ID) (*Ledger, error) {
	head, err := read[ledgerHead](r, r.Keys.Ledger())
	if head == nil {
		return nil, err
	}
	if head.Pages < 1 {
		return nil, fmt.Errorf("the ledger %w: it has no pages", ErrDamaged)
	}
	ledger, wanted := &head.Ledger, map[int]bool{}
	ledger.Fill()
	for _, id := range ids {
		wanted[pageOf(id, head.Pages)] = true
	}
	for i := range head.Pages {
		if len(ids) > 0 && !wanted[i] {
			continue
		}
		page, err := read[Ledger](r, r.Keys.LedgerPage(i))
		if err != nil {
			return nil, err
		}
		if page == nil {
			return nil, fmt.Errorf("the ledger %w: page %d is missing", ErrDamaged, i)
		}
		maps.Copy(ledger.Entries, page.Entries)
		maps.Copy(ledger.Owed, page.Owed)
		maps.Copy(ledger.Remarks, page.Remarks)
		maps.Copy(ledger.Orphans, page.Orphans)
		maps.Copy(ledger.Tip.Wanted, page.Tip.Wanted)
	}
	ledger.Fill()
	return ledger, nil
}
