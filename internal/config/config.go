// Package config reads .buildkite/pipeline-gen.yml and resolves the settings
// of each image and stack. Every path in it is clean, slash-separated and
// relative to the project's root. declare.go explains the tags that declare a setting.
package config

// Config is a project's configuration, with defaults filled in.
type Config struct {
	// File is where it was read from; empty when the project has none.
	File string `key:"-"`
	// Project and DeployBranch are empty when unset: their defaults come from git or Buildkite.
	Project      string   `key:"project" kind:"line"`
	DeployBranch string   `key:"deploy_branch" kind:"branch"`
	Ignore       []string `key:"ignore" kind:"ignore-glob"`
	// MaxParallel is 0 when every stack has a concurrency group of its own.
	MaxParallel  int  `key:"max_parallel" kind:"count"`
	PlansInClear bool `key:"plan_encryption" choices:"required,off" true:"off"`
	// MinFreeSpace is in bytes.
	MinFreeSpace uint64 `key:"min_free_space" kind:"size" default:"1GB"`
	Steps        Steps  `key:"steps"`
	Ledger       Ledger `key:"ledger" kind:"ledger"`
	// Terragrunt makes each Terragrunt unit a stack.
	Terragrunt bool `key:"terragrunt" kind:"bool"`
	// InstallTools fetches the Terraform, OpenTofu or Packer that each item asks for.
	InstallTools bool         `key:"install_tools" kind:"bool"`
	PullRequests PullRequests `key:"pull_requests"`

	images, stacks entries
	idle           []idlePattern
	unexpanded     []Problem
	// patterned is the file's content, if any of its entries depends on what the repository holds.
	patterned []byte
	foundBy   map[string][]string
}

// PullRequests says what is written on a pull request, and how to reach its host.
type PullRequests struct {
	Comment Comment `key:"comment" choices:"off,counts,addresses,plans" default:"off"`
	// APIURL and Repository are empty when they follow from the repository's URL.
	APIURL     string `key:"api_url" kind:"line"`
	Repository string `key:"repository" kind:"line"`
}

// Comment says how much of each plan a pull request's comment shows.
type Comment string

// The values of `comment:`.
const (
	CommentOff       Comment = "off"
	CommentCounts    Comment = "counts"
	CommentAddresses Comment = "addresses"
	CommentPlans     Comment = "plans"
)
