package record

import (
	"cmp"
	"errors"
	"fmt"
)

// Reader reads one build's records. Each method returns nil when there is none.
type Reader struct {
	Keys    Keys
	BuildID string
	// Get returns a meta-data value, or "" when the key is not set.
	Get func(key string) (string, error)
}

// FromMap returns a Reader over meta-data that is already at hand.
func FromMap(keys Keys, buildID string, metaData map[string]string) Reader {
	return Reader{keys, buildID, func(key string) (string, error) { return metaData[key], nil }}
}

// Decision reads what generate decided, in whichever release.
func (r Reader) Decision() (*Decision, error) {
	if decision, err := r.Tasks(); decision != nil || err != nil {
		return decision, err
	}
	released, err := r.Released()
	if released == nil {
		return nil, err
	}
	return released.Decision, nil
}

// Tasks is like Decision, but returns nil for a build that a release before the ledger decided.
func (r Reader) Tasks() (*Decision, error) { return read[Decision](r, r.Keys.Decision()) }

// Built reads what an image's build job found or made.
func (r Reader) Built(image string) (*Built, error) { return read[Built](r, r.Keys.Built(image)) }

// Plan reads what a stack's plan job found.
func (r Reader) Plan(stack string, attempt int) (*Plan, error) {
	return read[Plan](r, r.Keys.Plan(stack, attempt))
}

// Group reads what became of a shared block.
func (r Reader) Group(name string) (*Group, error) { return read[Group](r, r.Keys.Group(name)) }

// Entry reads what the build has written of an item.
func (r Reader) Entry(id ID) (*Entry, error) {
	entry, err := read[Entry](r, r.Keys.Entry(id))
	if entry != nil && entry.Bar {
		return nil, nil
	}
	return entry, err
}

// Outcome reads how a task ended without writing an entry. It is empty if the task wrote one, or has not ended.
func (r Reader) Outcome(item Item) (Outcome, error) {
	outcome, err := read[Outcome](r, r.Keys.Outcome(item))
	if outcome == nil {
		return "", err
	}
	return *outcome, nil
}

// ErrDamaged is a record that was fetched, and cannot be understood.
var ErrDamaged = errors.New("cannot be read")

func read[T any](r Reader, key string) (*T, error) {
	value, err := r.Get(key)
	if err != nil {
		return nil, err
	}
	wrapped, err := unwrap(r.BuildID, value)
	if wrapped != nil && wrapped.Parts > 0 {
		if value, err = r.join(key, wrapped.Parts); err != nil {
			return nil, err
		}
		wrapped, err = unwrap(r.BuildID, cmp.Or(value, "missing"))
	}
	var record *T
	if wrapped != nil {
		record, err = decode[T](wrapped)
	}
	if err != nil {
		return nil, fmt.Errorf("record %s %w: %w", key, ErrDamaged, err)
	}
	return record, nil
}

func (r Reader) join(key string, parts int) (whole string, _ error) {
	for part := range min(parts, maxExpanded/maxValue) {
		value, err := r.Get(partKey(key, part+1))
		if err != nil {
			return "", err
		}
		whole += value
	}
	return whole, nil
}
