package eval

import (
	"maps"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// WithDefaults fills in the optional() attributes of a variable's type, as Terraform does.
func WithDefaults(value Value, constraint hclsyntax.Expression) Value {
	call, isCall := constraint.(*hclsyntax.FunctionCallExpr)
	if !isCall || len(call.Args) == 0 {
		return value
	}
	inner := call.Args[0]
	value.fields = maps.Clone(value.fields)
	switch call.Name {
	case "optional":
		if len(call.Args) > 1 && (value.IsNull() || value.nullable) {
			value = Union(value, Constants.Eval(call.Args[1]))
		}
		return WithDefaults(value, inner)
	case "list", "set", "map":
		items := make([]Value, len(value.items))
		for i, item := range value.items {
			items[i] = WithDefaults(item, inner)
		}
		value.items = items
		for key, field := range value.fields {
			value.fields[key] = WithDefaults(field, inner)
		}
	case "object":
		object, isObject := inner.(*hclsyntax.ObjectConsExpr)
		if !isObject || value.fields == nil {
			break
		}
		for _, item := range object.Items {
			name, _ := Constants.Eval(item.KeyExpr).Exact()
			field := value.fields[name]
			// The default is kept as a possibility, because the value may stand for several objects and one may lack the attribute.
			field.nullable = field.nullable || value.partial
			if field = WithDefaults(field, item.ValueExpr); !field.IsNull() {
				value.fields[name] = field
			}
		}
	}
	return bounded(value)
}
