package ledger

import (
	"context"
)

// Memory is a terminal's Data, which lasts for one command.
type Memory map[string]string

// Get implements Data.
func (m Memory) Get(_ context.Context, _, key string) (string, error) { return m[key], nil }

// Set implements Data.
func (m Memory) Set(_ context.Context, key, value string) error {
	m[key] = value
	return nil
}

// UploadArtifact implements Data.
func (m Memory) UploadArtifact(ctx context.Context, name string, content []byte) error {
	return m.Set(ctx, name, string(content))
}

// DownloadArtifact implements Data.
func (m Memory) DownloadArtifact(_ context.Context, _, name string) ([]byte, error) {
	return []byte(m[name]), nil
}
