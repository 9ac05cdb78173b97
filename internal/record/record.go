// Package record defines what a build stores in its meta-data, for its own
// jobs and for later builds.
//
// Records outlive releases. Within a version, fields may be added but never
// renamed or given a new meaning; testdata holds a sample of each field.
package record

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
)

const (
	version = 1
	// maxValue is Buildkite's limit on a meta-data value.
	maxValue = 100_000
	// Small records stay plain, so that people can read them in the API.
	compressAbove = 16 << 10
	maxExpanded   = 32 << 20
)

type envelope struct {
	Version int `json:"v"`
	// Build tells a build's own record from one that a Rebuild may have copied.
	Build string          `json:"build"`
	Data  json.RawMessage `json:"data,omitempty"`
	Gzip  []byte          `json:"gzip,omitempty"`
	// Parts counts the values that a record is cut into, where it does not fit in one.
	Parts int `json:"parts,omitempty"`
}

// Write stores a record of the given build through set. One that is cut short by a killed job does not exist.
func Write(buildID, key string, record any, set func(key, value string) error) error {
	value, err := encode(buildID, record)
	if err != nil {
		return err
	}
	if len(value) <= maxValue {
		return set(key, value)
	}
	head := envelope{Version: version, Build: buildID}
	for part := range slices.Chunk([]byte(value), maxValue) {
		head.Parts++
		if err := set(partKey(key, head.Parts), string(part)); err != nil {
			return err
		}
	}
	encoded, _ := json.Marshal(head) // It has no field that can fail.
	return set(key, string(encoded))
}

func partKey(key string, part int) string { return fmt.Sprintf("%s:part-%d", key, part) }

// Both are costly to make.
var (
	zippers   = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}
	unzippers = sync.Pool{New: func() any { return new(gzip.Reader) }}
)

func encode(buildID string, record any) (string, error) {
	data, err := json.Marshal(record)
	if err != nil {
		return "", err
	}
	wrapped := envelope{Version: version, Build: buildID, Data: data}
	if len(data) > compressAbove || namesItems(record) {
		var packed bytes.Buffer
		zipper := zippers.Get().(*gzip.Writer)
		defer zippers.Put(zipper)
		zipper.Reset(&packed)
		_, err := zipper.Write(data)
		if err := errors.Join(err, zipper.Close()); err != nil {
			return "", err
		}
		wrapped.Data, wrapped.Gzip = nil, packed.Bytes()
	}
	encoded, err := json.Marshal(wrapped)
	return escapeRedacted.Replace(string(encoded)), err
}

// namesItems reports whether a record holds names and addresses from the code. It is then compressed
// whatever its size, or the agent would redact a stack called "postgres" where that is also a password.
func namesItems(record any) bool {
	switch record.(type) {
	case *Decision, Entry, *Ledger, ledgerHead, *Plan, Remarks, Outlook:
		return true
	}
	return false
}

// unwrap returns nil when value is empty or belongs to another build.
func unwrap(buildID, value string) (*envelope, error) {
	if value == "" {
		return nil, nil
	}
	if isDamaged(value) {
		return nil, ErrRedacted
	}
	var wrapped envelope
	if err := json.Unmarshal([]byte(value), &wrapped); err != nil {
		return nil, err
	}
	if wrapped.Version != version {
		return nil, fmt.Errorf("it has format %d, and this pipeline-gen reads format %d: upgrade it", wrapped.Version, version)
	}
	if wrapped.Build != buildID {
		return nil, nil
	}
	return &wrapped, nil
}

func decode[T any](wrapped *envelope) (*T, error) {
	if wrapped.Gzip != nil {
		unzipper := unzippers.Get().(*gzip.Reader)
		defer unzippers.Put(unzipper)
		err := unzipper.Reset(bytes.NewReader(wrapped.Gzip))
		if err != nil {
			return nil, err
		}
		if wrapped.Data, err = io.ReadAll(io.LimitReader(unzipper, maxExpanded)); err != nil {
			return nil, err
		}
	}
	record := new(T)
	if err := json.Unmarshal(wrapped.Data, record); err != nil {
		return nil, err
	}
	return record, nil
}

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

// Tasks reads what generate decided, unless it was that of a release before the ledger.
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

// Outcome reads how a task ended that wrote no entry. It is empty for any other.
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

// redacted is what the agent puts in place of a secret's value, wherever that occurs in meta-data.
const redacted = "[REDACTED]"

// escapeRedacted keeps a record that really holds that word from looking damaged.
var escapeRedacted = strings.NewReplacer(redacted, `\u005bREDACTED]`)

// ErrRedacted is a record in which the agent has blanked something that matters.
var ErrRedacted = errors.New("it is damaged: the agent redacted a part of it, since that equals the value of a variable named like *_PASSWORD, *_TOKEN or *_SECRET. " +
	"Give that variable a value that is not in the name of any image or stack, or keep it from these agents")

// prose names the fields that are only shown, and decide nothing.
var prose = []string{"reasons", "warnings", "destroys", "frozen", "basis", "everything", "proposer", "approver", "approvers", "compared", "because", "said", "url", "made_by"}

// isDamaged reports whether a meta-data value is redacted anywhere but in its prose.
func isDamaged(value string) bool {
	if !strings.Contains(value, redacted) {
		return false
	}
	var parsed any
	// The word is changed first, since one that was escaped reads the same once it is parsed.
	return json.Unmarshal([]byte(strings.ReplaceAll(value, redacted, `\u0000`)), &parsed) != nil || holdsNUL(parsed)
}

func holdsNUL(value any) bool {
	switch value := value.(type) {
	case string:
		return strings.Contains(value, "\x00")
	case []any:
		return slices.ContainsFunc(value, holdsNUL)
	case map[string]any:
		for name, field := range value {
			if holdsNUL(name) || !slices.Contains(prose, name) && holdsNUL(field) {
				return true
			}
		}
	}
	return false
}
