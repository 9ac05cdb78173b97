package graph

// Unit is what a Terragrunt unit has beyond a plain stack.
type Unit struct {
	// Binary is the unit's terraform_binary; empty when it sets none, or it cannot be read.
	Binary string
}

// Binary returns the tool that runs the stack. A unit's own choice wins, as it does under Terragrunt.
func (s *Stack) Binary() string {
	if s.Unit != nil && s.Unit.Binary != "" {
		return s.Unit.Binary
	}
	return s.Settings.Binary
}
