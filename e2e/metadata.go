package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"

	"pipeline-gen/internal/testkit"
)

// OpenedMetaData is MetaData with each compressed record in clear, so that a search finds what a record holds, and
// nothing that its base64 spells by chance.
func (b *Build) OpenedMetaData() map[string]string {
	b.w.t.Helper()
	values, opened := b.MetaData(), 0
	for key, value := range values {
		var envelope struct{ Gzip []byte }
		if json.Unmarshal([]byte(value), &envelope) != nil || envelope.Gzip == nil {
			continue
		}
		reader, err := gzip.NewReader(bytes.NewReader(envelope.Gzip))
		testkit.Must(b.w.t, err)
		text, err := io.ReadAll(reader)
		testkit.Must(b.w.t, err)
		values[key], opened = string(text), opened+1
	}
	if opened == 0 {
		b.w.t.Fatalf("build %d has no compressed record, though its decision should be one", b.Number())
	}
	return values
}
