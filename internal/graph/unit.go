package graph

// Unit is what a Terragrunt unit has beyond a plain stack.
type Unit struct {
	// Binary is the unit's terraform_binary; empty when it sets none, or it cannot be read.
	Binary string
	// Upstreams is empty in a project where every state lies where Terragrunt's files say.
	Upstreams []Upstream
	// UnclearUpstream says why it cannot be told which state a dependency means.
	UnclearUpstream string
	// HiddenMocks is a place that loads a file of unknown name, in a project where mock outputs are merged into real ones.
	HiddenMocks string
}

// Binary returns the tool that runs the stack. A unit's own choice wins, as it does under Terragrunt.
func (s *Stack) Binary() string {
	if s.Unit != nil && s.Unit.Binary != "" {
		return s.Unit.Binary
	}
	return s.Settings.Binary
}

// Upstream is the stack whose state a `dependency` reads.
type Upstream struct {
	// Dir is its unit's. Workspace is empty where the stack sets none.
	Dir, Workspace string
	BackendConfig  []string
	// Unit is nil for a plain stack.
	Unit *Unit
}
