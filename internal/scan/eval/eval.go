package eval

import (
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"pipeline-gen/internal/scan/syntax"
)

// Scope gives meaning to the names in an expression.
type Scope interface {
	// Lookup resolves a reference such as var.name, and says how many of its names it used.
	Lookup(names []string) (value Value, used int)
	// Absolute returns a path as abspath() would.
	Absolute(path string) string
	// Fileset returns what fileset() would.
	Fileset(dir, pattern string) []string
	// Overflowed is told that a value was past a bound, and has lost what it held.
	Overflowed()
}

// Environment is a scope that has Packer's env().
type Environment interface {
	Getenv(name string) (value string, known bool)
}

// Env is a scope, with the variables of the loops around an expression.
type Env struct {
	scope Scope
	bound *binding
	// rounds counts the loop rounds that enclose the expression, multiplied.
	rounds int
}

type binding struct {
	name  string
	value func() Value
	outer *binding
}

// NewEnv returns the environment of a scope's top level.
func NewEnv(scope Scope) Env { return Env{scope: scope, rounds: 1} }

// With adds a variable.
func (e Env) With(name string, value Value) Env {
	return e.withLazy(name, func() Value { return value })
}

func (e Env) withLazy(name string, value func() Value) Env {
	e.bound = &binding{name: name, value: value, outer: e.bound}
	return e
}

// Attr evaluates an attribute. A nil one is null.
func (e Env) Attr(attr *syntax.Attr) Value {
	if attr == nil {
		return Value{}
	}
	if text, ok := attr.Literal(); ok {
		return Text(text)
	}
	return e.Eval(attr.Expr())
}

// Eval returns what expr may be.
func (e Env) Eval(expr hclsyntax.Expression) Value { return e.checked(e.eval(expr)) }

// checked reports an overflow to the scope at once, because a later function or index may drop the value's flag.
func (e Env) checked(value Value) Value {
	if value.overflowed {
		e.scope.Overflowed()
	}
	return value
}

func (e Env) eval(expr hclsyntax.Expression) Value {
	switch expr := expr.(type) {
	case *hclsyntax.LiteralValueExpr:
		return fromCty(expr.Val)
	case *hclsyntax.ParenthesesExpr:
		return e.Eval(expr.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return e.Eval(expr.Wrapped)
	case *hclsyntax.TemplateExpr:
		return Concat(e.evalAll(expr.Parts)...)
	case *hclsyntax.ScopeTraversalExpr:
		return e.reference(e.withoutIndex(expr.Traversal))
	case *hclsyntax.RelativeTraversalExpr:
		return e.relative(expr)
	case *hclsyntax.IndexExpr:
		return index(e.Eval(expr.Collection), e.Eval(expr.Key))
	case *hclsyntax.SplatExpr:
		return bag(e.With(splatItem, e.Eval(expr.Source).splatElement()).Eval(expr.Each))
	case *hclsyntax.AnonSymbolExpr:
		return e.reference(hcl.Traversal{hcl.TraverseRoot{Name: splatItem}})
	case *hclsyntax.TupleConsExpr:
		return List(e.evalAll(expr.Exprs)...)
	case *hclsyntax.ObjectConsExpr:
		fields := map[string]Value{}
		for _, item := range expr.Items {
			setField(fields, e.Eval(item.KeyExpr), e.Eval(item.ValueExpr))
		}
		return Map(fields)
	case *hclsyntax.ObjectConsKeyExpr:
		if name := hcl.ExprAsKeyword(expr.Wrapped); name != "" && !expr.ForceNonLiteral {
			return Text(name)
		}
		return e.Eval(expr.Wrapped)
	case *hclsyntax.ConditionalExpr:
		return e.conditional(expr)
	case *hclsyntax.BinaryOpExpr:
		return e.comparison(expr)
	case *hclsyntax.ForExpr:
		return e.loop(expr)
	case *hclsyntax.FunctionCallExpr:
		return e.call(expr)
	}
	return Unknown
}

// splatItem is the variable for the element in a[*].b. No identifier can clash with it.
const splatItem = "*"

func (v Value) splatElement() Value {
	single := v
	single.items, single.ordered = nil, false
	return Union(append([]Value{bounded(single)}, v.items...)...)
}

func (e Env) evalAll(exprs []hclsyntax.Expression) []Value {
	values := make([]Value, len(exprs))
	for i, expr := range exprs {
		values[i] = e.Eval(expr)
	}
	return values
}

func fromCty(value cty.Value) Value {
	if !value.IsKnown() {
		return Unknown
	}
	if value.IsNull() {
		return Value{}
	}
	if value.Type() == cty.Number {
		// Numbers are cut to 15 digits, because one with a huge exponent would take minutes to write out in full.
		return Text(value.AsBigFloat().Text('g', 15))
	}
	text, err := convert.Convert(value, cty.String)
	if err != nil {
		return Unknown
	}
	return Text(text.AsString())
}

func setField(fields map[string]Value, key, value Value) {
	for _, name := range key.texts {
		if earlier, present := fields[name]; present {
			fields[name] = Union(earlier, value)
		} else {
			fields[name] = value
		}
	}
}

func (e Env) reference(traversal hcl.Traversal) Value {
	names := []string{traversal.RootName()}
	for b := e.bound; b != nil; b = b.outer {
		if b.name == names[0] {
			return traverse(e.checked(b.value()), traversal[1:])
		}
	}
	for _, step := range traversal[1:] {
		attr, ok := step.(hcl.TraverseAttr)
		if !ok {
			break
		}
		names = append(names, attr.Name)
	}
	value, used := e.scope.Lookup(names)
	return traverse(e.checked(value), traversal[used:])
}

func traverse(value Value, traversal hcl.Traversal) Value {
	for _, step := range traversal {
		switch step := step.(type) {
		case hcl.TraverseAttr:
			value = index(value, Text(step.Name))
		case hcl.TraverseIndex:
			value = index(value, fromCty(step.Key))
		default:
			return Unknown
		}
	}
	return value
}

// index returns collection[key]. A map that lacks the key gives Unknown, since
// a type constraint may supply it.
func index(collection, key Value) Value {
	if text, exact := key.Exact(); exact && collection.ordered {
		if i, err := strconv.Atoi(text); err == nil && i >= 0 && i < len(collection.items) {
			return collection.items[i]
		}
	}
	options := append([]Value(nil), collection.items...)
	for _, text := range key.texts {
		options = append(options, collection.Get(text))
	}
	found := Union(options...)
	if text, exact := key.Exact(); found.IsNull() && collection.fields != nil {
		if _, present := collection.fields[text]; !exact || !present {
			return Unknown
		}
	}
	return found
}

func (e Env) conditional(expr *hclsyntax.ConditionalExpr) Value {
	switch condition, _ := e.Eval(expr.Condition).Exact(); condition {
	case "true":
		return e.Eval(expr.TrueResult)
	case "false":
		return e.Eval(expr.FalseResult)
	}
	return Union(e.Eval(expr.TrueResult), e.Eval(expr.FalseResult))
}

func (e Env) comparison(expr *hclsyntax.BinaryOpExpr) Value {
	if expr.Op != hclsyntax.OpEqual && expr.Op != hclsyntax.OpNotEqual {
		return Unknown
	}
	left, leftExact := e.Eval(expr.LHS).Exact()
	right, rightExact := e.Eval(expr.RHS).Exact()
	if !leftExact || !rightExact {
		return Unknown
	}
	return Text(strconv.FormatBool((left == right) == (expr.Op == hclsyntax.OpEqual)))
}

// Constants evaluates what can refer to nothing, such as a variable file.
var Constants = NewEnv(emptyScope{})

type emptyScope struct{}

func (emptyScope) Lookup(names []string) (Value, int) { return Unknown, len(names) }
func (emptyScope) Overflowed()                        {}
func (emptyScope) Absolute(string) string             { return Wild }
func (emptyScope) Fileset(string, string) []string    { return []string{Wild} }
