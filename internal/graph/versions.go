package graph

// Versions is what an image's or a stack's code asks of its tool's version.
type Versions struct {
	// Files are version managers' files, the nearest first.
	Files []VersionFile
	// Required holds the required_version constraints.
	Required []string
}

// VersionFile is a file such as .terraform-version or mise.toml.
type VersionFile struct{ Path, Text string }
