package record

import (
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"time"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/notice"
)

// Ledger is what is deployed, and what builds have been asked for and have not done.
type Ledger struct {
	// Entries are written by jobs. The rest is written by generate.
	Entries map[ID]*Entry `json:"entries,omitempty"`
	Owed    map[ID]Debt   `json:"owed,omitempty"`
	// Orphans holds what was found out about each entry when its code went.
	Orphans map[ID]Orphan  `json:"orphans,omitempty"`
	Remarks map[ID]Remarks `json:"remarks,omitempty"`
	Tip     Tip            `json:"tip,omitzero"`
	// CarriedBy is the last build whose generate has written it.
	CarriedBy int `json:"carried_by,omitempty"`
	// Base is the last deploy build that was neither narrowed nor a rollback.
	Base Base `json:"base,omitzero"`
	// Unstarted are the deploy builds since the base that have decided nothing, newest first.
	Unstarted []Unstarted `json:"unstarted,omitempty"`

	// Built holds the commits of the latest deploy builds, newest first.
	Built []Base `json:"-"`
	// Doubt is why the ledger may lack something that a build did.
	Doubt error `json:"-"`
	// Ended holds the builds that are known to have no job running.
	Ended map[int]bool `json:"-"`
	// Doubted says why each of some entries may not be so.
	Doubted map[ID]notice.Reason `json:"-"`
	// OtherProject says that builds were decided under another project name.
	OtherProject bool `json:"-"`
}

// NewLedger returns an empty ledger.
func NewLedger() *Ledger {
	l := &Ledger{}
	l.Fill()
	return l
}

// Fill makes a ledger that was just decoded safe to add to.
func (l *Ledger) Fill() {
	fill(&l.Entries)
	fill(&l.Owed)
	fill(&l.Orphans)
	fill(&l.Remarks)
	fill(&l.Doubted)
	fill(&l.Tip.Wanted)
	maps.DeleteFunc(l.Entries, func(_ ID, entry *Entry) bool { return entry == nil })
}

func fill[V any](m *map[ID]V) {
	if *m == nil {
		*m = map[ID]V{}
	}
}

// Entry returns an item's entry, or an empty one.
func (l *Ledger) Entry(id ID) Entry {
	if l == nil || l.Entries[id] == nil {
		return Entry{ID: id}
	}
	return *l.Entries[id]
}

// Debt is work that a build was given, and that no build has settled since.
type Debt struct {
	// Build is the last that was given it, and Since the first to have asked for approval of it. A freeze leaves Since at 0.
	Build       int    `json:"build"`
	Since       int    `json:"since,omitempty"`
	Fingerprint string `json:"fingerprint,omitempty"`
	// Refresh is the id of the build whose refresh is not done.
	Refresh string `json:"refresh,omitempty"`
	// URL is that of Build, and At when it decided.
	URL string    `json:"url,omitempty"`
	At  time.Time `json:"at,omitzero"`
	// Commits are the last few to have added to it.
	Commits []string `json:"commits,omitempty"`
	// Revision is that of the item's entry when Build was given it.
	Revision int64 `json:"revision,omitempty"`
	// Released says that a build of a released version may still do it.
	Released bool `json:"released,omitempty"`
}

// Base describes a deploy build.
type Base struct {
	Build       int    `json:"build"`
	Commit      string `json:"commit"`
	Root        string `json:"root,omitempty"`
	MaxParallel int    `json:"max_parallel,omitempty"`
}

// Unstarted is a build that no push started, and whose work the next push takes over.
type Unstarted struct {
	Build int    `json:"build"`
	ID    string `json:"id"`
	// Refresh is its PIPELINE_GEN_REFRESH.
	Refresh string `json:"refresh,omitempty"`
}

// Tip is the newest commit of the deploy branch that a build has seen. It is for the jobs that cannot fetch.
type Tip struct {
	Commit string `json:"commit,omitempty"`
	// Earlier holds the commits just before it, by which a job that lacks it can tell that its own push came late.
	Earlier []string      `json:"earlier,omitempty"`
	Wanted  map[ID]Wanted `json:"wanted,omitempty"`
	// Ledger is where its configuration has the ledger.
	Ledger config.Ledger `json:"ledger,omitzero"`
}

// Advance takes in what a push's decision says of the branch, where that build stored no ledger.
func (t *Tip) Advance(decision *Decision, build int) {
	if decision.Tip != decision.Commit || decision.Commit == t.Commit || slices.Contains(t.Earlier, decision.Commit) {
		return
	}
	t.Commit, t.Earlier, t.Wanted = decision.Commit, slices.Insert(t.Earlier, 0, t.Commit), maps.Clone(t.Wanted)
	if t.Wanted == nil {
		t.Wanted = map[ID]Wanted{}
	}
	for _, task := range decision.Tasks {
		wanted := t.Wanted[task.ID]
		if wanted.Rules.Frozen != task.Rules.Frozen {
			wanted.FreezeSeenBy = build
		}
		wanted.Name, wanted.Address, wanted.Fingerprint, wanted.Rules = task.Name, task.Address, task.Fingerprint, task.Rules
		t.Wanted[task.ID] = wanted
	}
}

// Wanted is what the deploy branch says of an item. Its Name is empty where it has no code for it.
type Wanted struct {
	Name        string `json:"name,omitempty"`
	Address     string `json:"address,omitempty"`
	Fingerprint string `json:"fingerprint,omitempty"`
	Rules       Rules  `json:"rules,omitzero"`
	// UndoneBy is the last build to have seen the branch undo a change that was not yet deployed.
	UndoneBy int `json:"undone_by,omitempty"`
	// FreezeSeenBy is the first build to have seen its present freeze.
	FreezeSeenBy int `json:"freeze_seen_by,omitempty"`
}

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
	head := ledgerHead{Ledger{Tip: Tip{Commit: l.Tip.Commit, Earlier: l.Tip.Earlier, Ledger: l.Tip.Ledger}, CarriedBy: l.CarriedBy, Base: l.Base, Unstarted: l.Unstarted}, len(pages)}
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
