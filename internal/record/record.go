// Package record defines what a build stores in its meta-data, for its own
// jobs and for later builds.
//
// Records outlive releases. Within a version, fields may be added but never
// renamed or given a new meaning; testdata holds a sample of each version.
package record

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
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
