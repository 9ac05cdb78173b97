// Package record defines what a build stores in its meta-data, for its own
// jobs and for later builds.
//
// Records outlive releases. Within a version, fields may be added but never
// renamed or given a new meaning; testdata holds a sample of each field.
package record

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	version = 1
	// maxValue is Buildkite's limit on a meta-data value.
	maxValue = 100_000
	// Small records stay plain, so that people can read them in the API.
	compressAbove = 16 << 10
	maxExpanded   = 32 << 20
)

// ErrTooLarge reports a record that does not fit in a meta-data value.
var ErrTooLarge = errors.New("the record is over Buildkite's meta-data limit of 100 KB")

type envelope struct {
	Version int `json:"v"`
	// Build tells a build's own record from one that a Rebuild may have copied.
	Build string          `json:"build"`
	Data  json.RawMessage `json:"data,omitempty"`
	Gzip  []byte          `json:"gzip,omitempty"`
}

// Encode returns the meta-data value that holds a record of the given build.
func Encode(buildID string, record any) (string, error) {
	data, err := json.Marshal(record)
	if err != nil {
		return "", err
	}
	wrapped := envelope{Version: version, Build: buildID, Data: data}
	if len(data) > compressAbove {
		var packed bytes.Buffer
		zipper := gzip.NewWriter(&packed)
		_, err := zipper.Write(data)
		if err := errors.Join(err, zipper.Close()); err != nil {
			return "", err
		}
		wrapped.Data, wrapped.Gzip = nil, packed.Bytes()
	}
	encoded, err := json.Marshal(wrapped)
	value := escapeRedacted.Replace(string(encoded))
	if len(value) > maxValue {
		return "", ErrTooLarge
	}
	return value, err
}

// decode returns nil when value is empty or belongs to another build.
func decode[T any](buildID, value string) (*T, error) {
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
	if wrapped.Gzip != nil {
		unzipper, err := gzip.NewReader(bytes.NewReader(wrapped.Gzip))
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

// Decision reads what generate decided.
func (r Reader) Decision() (*Decision, error) { return read[Decision](r, r.Keys.Decision()) }

// Built reads what an image's build job found or made.
func (r Reader) Built(image string) (*Built, error) { return read[Built](r, r.Keys.Built(image)) }

// Plan reads what a stack's plan job found.
func (r Reader) Plan(stack string, attempt int) (*Plan, error) {
	return read[Plan](r, r.Keys.Plan(stack, attempt))
}

// Group reads what became of a shared block.
func (r Reader) Group(name string) (*Group, error) { return read[Group](r, r.Keys.Group(name)) }

// Claim reads how far the build got in publishing or applying an item.
func (r Reader) Claim(item Item) (*Claim, error) { return read[Claim](r, r.Keys.Claim(item)) }

func read[T any](r Reader, key string) (*T, error) {
	value, err := r.Get(key)
	if err != nil {
		return nil, err
	}
	record, err := decode[T](r.BuildID, value)
	if err != nil {
		return nil, fmt.Errorf("reading record %s: %w", key, err)
	}
	return record, nil
}

// redacted is what the agent puts in place of a secret's value, wherever that occurs in meta-data.
const redacted = "[REDACTED]"

// escapeRedacted keeps a record that really holds that word from looking damaged.
var escapeRedacted = strings.NewReplacer(redacted, `\u005bREDACTED]`)

// ErrRedacted is a record in which the agent has blanked something that matters.
var ErrRedacted = errors.New("it is damaged: the agent redacted a part of it, since that equals the value of a variable named like *_PASSWORD, *_TOKEN or *_SECRET. " +
	"Give that variable a value that is not in the name of any image or stack, or keep it from these agents")

// prose names the fields that are only shown, and decide nothing.
var prose = []string{"reasons", "warnings", "destroys", "frozen", "basis", "everything", "proposer", "approver", "approvers", "compared", "url", "made_by"}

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
