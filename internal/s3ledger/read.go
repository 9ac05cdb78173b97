package s3ledger

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
)

const parallelReads = 48

// Read returns the ledger as it is now. If an item's object is gone or cannot be read, the item is in doubt, and so is
// selected. If the head cannot be read, that is an error.
func (s *Store) Read(ctx context.Context) (*record.Ledger, error) {
	head, err := s.get(ctx, headName)
	if err != nil {
		return nil, err
	}
	listed, err := s.Bucket.List(ctx, s.key(itemsDir))
	if err != nil {
		return nil, err
	}
	ledger, gone := cmp.Or(head.Ledger, record.NewLedger()), maps.Clone(head.Folded)
	var changed []string
	for _, o := range listed {
		name := strings.TrimPrefix(o.Key, s.key(""))
		delete(gone, name)
		if head.Folded[name].ETag != o.ETag && strings.HasSuffix(name, ".json") {
			changed = append(changed, name)
		}
	}
	for _, folded := range gone {
		ledger.Doubted[folded.ID] = notice.EntryGone.With()
	}
	if err := s.fold(ctx, ledger, changed); err != nil {
		return nil, err
	}
	ledger.DropPaid()
	s.noticeStates(ctx, ledger)
	return ledger, ctx.Err()
}

func (s *Store) fold(ctx context.Context, ledger *record.Ledger, names []string) error {
	objects, failures := make([]*object, len(names)), make([]error, len(names))
	var next atomic.Int64
	read := func() {
		for i := int(next.Add(1)) - 1; i < len(names) && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
			objects[i], failures[i] = s.get(ctx, names[i])
		}
	}
	var others sync.WaitGroup
	for range min(cmp.Or(s.Parallel, parallelReads), len(names)) - 1 {
		others.Go(read)
	}
	read()
	others.Wait()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	s.folded = map[string]folding{}
	for i, o := range objects {
		if failures[i] != nil {
			s.doubt(ledger, names[i], failures[i])
			continue
		}
		if o.Entry != nil {
			ledger.Put(o.ID, o.Entry)
		}
		if o.Remarks != nil {
			ledger.Remark(*o.Remarks)
		}
		if o.ID != "" {
			s.folded[names[i]] = folding{o.ID, o.etag}
		}
	}
	return nil
}

// doubt selects the item of an object that cannot be read, or everything if that item is not known.
func (s *Store) doubt(ledger *record.Ledger, name string, failure error) {
	for id := range ledger.Entries {
		if s.nameOf(id) == name {
			cause, _, _ := strings.Cut(failure.Error(), ".\n")
			ledger.Doubted[id] = notice.EntryUnreadable.With(cause)
			return
		}
	}
	ledger.Doubt = failure
}

// noticeStates finds the states in this bucket that have been written since their entries were, as under --no-ledger.
// Where they cannot be listed, the next plan of each notices instead.
func (s *Store) noticeStates(ctx context.Context, ledger *record.Ledger) {
	bucketName, _ := s.Home.Split()
	entries := map[string]*record.Entry{}
	for _, entry := range ledger.Entries {
		key, isHere := strings.CutPrefix(entry.Address, "s3://"+bucketName+"/")
		if isHere && !entry.At.IsZero() && (entries[key] == nil || entry.IsAfter(entries[key])) {
			entries[key] = entry
		}
	}
	if len(entries) == 0 {
		return
	}
	keys := slices.Sorted(maps.Keys(entries))
	shared := keys[0]
	for !strings.HasPrefix(keys[len(keys)-1], shared) {
		shared = shared[:len(shared)-1]
	}
	states, _ := s.Bucket.List(ctx, strings.ToValidUTF8(shared, ""))
	for _, state := range states {
		if entry := entries[state.Key]; entry != nil && entry.Phase == record.Settled && state.Modified.After(entry.At) {
			ledger.Doubted[entry.ID] = notice.StateWritten.With()
		}
	}
}
