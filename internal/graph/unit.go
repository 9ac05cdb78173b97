package graph

// Unit is what a Terragrunt unit has beyond a plain stack.
type Unit struct {
	// Binary is the unit's terraform_binary; empty when it sets none, or it cannot be read.
	Binary string
}
