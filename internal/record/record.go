// Package record defines what a build stores in its meta-data, for its own
// jobs and for later builds.
//
// Records outlive releases. Within a version, fields may be added but never
// renamed or given a new meaning; testdata holds a sample of each field.
package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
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

// Write stores a record of the given build through set. A large record is cut into parts, and its own key is written
// last, so that a killed job leaves no half of one to be read.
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

// These are pooled, because a gzip writer or reader is costly to make.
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

// ErrRedacted is a record in which the agent has blanked something that matters.
var ErrRedacted = errors.New("it is damaged: the agent redacted a part of it, since that equals the value of a variable named like *_PASSWORD, " +
	"*_TOKEN or *_SECRET. " +
	"Give that variable a value that is not in the name of any image or stack, or keep it from these agents")
