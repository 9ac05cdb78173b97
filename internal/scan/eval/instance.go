package eval

import (
	"slices"

	"pipeline-gen/internal/scan/syntax"
)

// Instances is a scope with blocks that count or for_each can repeat. Its
// Lookup answers for all instances at once, so their index is dropped.
type Instances interface {
	// AddressLength returns how many names make the address of a block, given the first. It is 0 for anything else.
	AddressLength(root string) int
}

// withoutIndex turns the steps of module.a[0].b or module.a[each.key].b into those of module.a.b.
func (e Env) withoutIndex(root string, steps []syntax.Expr) []syntax.Expr {
	scope, repeats := e.scope.(Instances)
	if !repeats {
		return steps
	}
	at := scope.AddressLength(root) - 1
	if at < 0 || at+1 >= len(steps) || steps[at].Kind == syntax.Field {
		return steps
	}
	return slices.Concat(steps[:at], steps[at+1:])
}
