package eval

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// Instances is a scope with blocks that count or for_each can repeat. Its
// Lookup answers for all instances at once, so their index is dropped.
type Instances interface {
	// AddressLength returns how many names make the address of a block, given the first. It is 0 for anything else.
	AddressLength(root string) int
}

func (e Env) addressLength(traversal hcl.Traversal) int {
	scope, repeats := e.scope.(Instances)
	for b := e.bound; b != nil && repeats; b = b.outer {
		repeats = b.name != traversal.RootName()
	}
	if !repeats {
		return 0
	}
	return scope.AddressLength(traversal.RootName())
}

// withoutIndex turns module.a[0].b into module.a.b.
func (e Env) withoutIndex(traversal hcl.Traversal) hcl.Traversal {
	if at := e.addressLength(traversal); at > 0 && at < len(traversal) {
		if _, indexed := traversal[at].(hcl.TraverseIndex); indexed {
			return slices.Concat(traversal[:at], traversal[at+1:])
		}
	}
	return traversal
}

// relative evaluates what follows a computed index, as in module.a[each.key].b.
func (e Env) relative(expr *hclsyntax.RelativeTraversalExpr) Value {
	if indexed, ok := expr.Source.(*hclsyntax.IndexExpr); ok {
		if block, ok := indexed.Collection.(*hclsyntax.ScopeTraversalExpr); ok && len(block.Traversal) == e.addressLength(block.Traversal) {
			return e.reference(slices.Concat(block.Traversal, expr.Traversal))
		}
	}
	return traverse(e.Eval(expr.Source), expr.Traversal)
}
