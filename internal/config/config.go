// Package config reads .buildkite/pipeline-gen.yml and resolves the settings
// of each image and stack. Every path in it is clean, slash-separated and
// relative to the project's root.
package config

// Config is a project's configuration, with defaults filled in.
type Config struct {
	// File is where it was read from; empty when the project has none.
	File string
	// Project and DeployBranch are empty when unset: their defaults come from git or Buildkite.
	Project      string
	DeployBranch string
	Ignore       []string
	// MaxParallel is 0 when every stack has a concurrency group of its own.
	MaxParallel int
	// PlansInClear is plan_encryption: off.
	PlansInClear bool
	// MinFreeSpace is in bytes.
	MinFreeSpace uint64
	Steps        Steps

	images, stacks entries
}
