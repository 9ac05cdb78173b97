package eval

import (
	"iter"
	"strconv"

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
	Getenv(name string) Value
}

// Locals is a scope that can show how its locals are written.
type Locals interface {
	// Local returns a local's definition, or nil.
	Local(name string) *syntax.Attr
}

// Env is a scope, with the variables of the loops around an expression.
type Env struct {
	scope  Scope
	budget *Budget
	bound  *binding
	// rounds counts the loop rounds that enclose the expression, multiplied.
	rounds int
	// loop is nil outside any loop of several rounds. depth counts the variables bound inside that loop.
	loop  *outerLoop
	depth int
}

type binding struct {
	name  string
	value Value
	// compute, if set, gives the value when it is first used.
	compute func() Value
	// depth is 0 for a variable that is the same in every round.
	depth int
	outer *binding
}

// NewEnv returns the environment of a scope's top level.
func NewEnv(scope Scope, budget *Budget) Env { return Env{scope: scope, budget: budget, rounds: 1} }

// Constant returns an environment in which no name has a meaning, as in a variable file.
func (e Env) Constant() Env { return NewEnv(emptyScope{}, e.budget) }

// With adds a variable.
func (e Env) With(name string, value Value) Env {
	if e.loop != nil {
		e.depth++
	}
	e.bound = &binding{name: name, value: value, depth: e.depth, outer: e.bound}
	return e
}

// metered gives an environment that has no budget, such as Constants, a fresh one for this use.
func (e Env) metered() Env {
	if e.budget == nil {
		e.budget = &Budget{}
	}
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

// Data is Attr for an attribute of a variable file, which may be large and is evaluated once.
func (e Env) Data(attr *syntax.Attr) Value {
	if text, ok := attr.Literal(); ok {
		return Text(text)
	}
	return e.Eval(attr.Data())
}

// Eval returns what expr may be.
func (e Env) Eval(expr *syntax.Expr) Value {
	if expr.Kind == syntax.Literal {
		return Text(expr.Text)
	}
	if e = e.metered(); !e.budget.Spend(1+len(expr.Args)) || e.budget.depth > maxDepth {
		return e.checked(overflow)
	}
	e.budget.depth++
	value := e.evalOnce(expr)
	e.budget.depth--
	if len(value.texts) > 0 {
		// Whatever is done with a text may read all of it.
		e.budget.Spend(len(value.texts[0]) / (8 * bytesPerStep))
	}
	return e.checked(value)
}

// evalOnce evaluates an expression that uses no loop's variable in the first round only.
func (e Env) evalOnce(expr *syntax.Expr) Value {
	if e.loop == nil || len(expr.Args) == 0 {
		return e.eval(expr)
	}
	value, known := e.loop.invariants[expr]
	if !known && !e.Varies(func() { value = e.eval(expr) }) {
		e.loop.invariants[expr] = value
	}
	return value
}

// checked reports an overflow to the scope at once, because a later function or index may drop the value's flag.
func (e Env) checked(value Value) Value {
	if e.budget.Exhausted() {
		value = overflow
	}
	if value.overflowed {
		e.scope.Overflowed()
	}
	return value
}

// Leaves yields the strings in an attribute, at any depth, and may leave out those that seen holds.
func (e Env) Leaves(attr *syntax.Attr, seen *Seen) iter.Seq[string] {
	return e.leaves(e.Attr(attr), seen)
}

// LeavesOf is Leaves for an expression.
func (e Env) LeavesOf(expr *syntax.Expr, seen *Seen) iter.Seq[string] {
	return e.leaves(e.Eval(expr), seen)
}

func (e Env) leaves(value Value, seen *Seen) iter.Seq[string] {
	return func(yield func(string) bool) {
		e := e.metered()
		seen.walk(value, func(texts []string) bool {
			if !e.budget.Spend(1 + len(texts) + Length(texts)/bytesPerStep) {
				e.scope.Overflowed()
				return false
			}
			for _, text := range texts {
				// A text that stands alone is seldom repeated, so it is not worth remembering.
				if (len(texts) == 1 || seen.isNew(text)) && !yield(text) {
					return false
				}
			}
			return true
		})
	}
}

func (e Env) eval(expr *syntax.Expr) Value {
	switch args := expr.Args; expr.Kind {
	case syntax.Null:
		return Value{}
	case syntax.Unbuilt, syntax.UnbuiltJSON:
		if !e.budget.SpendOnText(len(expr.Text)) {
			return overflow
		}
		return e.Eval(expr.Build())
	case syntax.Group:
		return e.Eval(&args[0])
	case syntax.Template:
		return e.budget.concat(e.evalAll(args))
	case syntax.Name:
		return e.reference(expr.Text, nil)
	case syntax.Path:
		if args[0].Kind == syntax.Name {
			return e.reference(args[0].Text, args[1:])
		}
		return e.traverse(e.Eval(&args[0]), args[1:])
	case syntax.Splat:
		return bag(e.With(syntax.SplatItem, e.splatElement(e.Eval(&args[0]))).Eval(&args[1]))
	case syntax.Tuple:
		return List(e.evalAll(args)...)
	case syntax.Object:
		fields := make([]field, 0, len(args)/2)
		for i := 0; i < len(args); i += 2 {
			if key := &args[i]; key.Kind == syntax.Literal {
				fields = append(fields, field{key.Text, e.Eval(&args[i+1])})
			} else {
				fields = e.budget.appendFields(fields, e.Eval(key), e.Eval(&args[i+1]))
			}
		}
		return sortedMap(e.budget.byKey(fields))
	case syntax.Conditional:
		return e.conditional(&args[0], &args[1], &args[2])
	case syntax.Comparison:
		return e.comparison(expr)
	case syntax.ForList, syntax.ForMap, syntax.ForGroups:
		return e.forExpression(expr)
	case syntax.Call, syntax.ExpandedCall:
		return e.call(expr)
	case syntax.Other:
		if scope, has := e.scope.(Functions); has {
			return scope.Operate(e, expr)
		}
	}
	return Unknown
}

func (e Env) splatElement(v Value) Value {
	if len(v.items()) == 0 {
		return e.budget.Union(v.withoutItems())
	}
	e.budget.Spend(len(v.fields()))
	return e.budget.Union(v.withoutItems(), e.budget.anyItem(v))
}

func (e Env) evalAll(exprs []syntax.Expr) []Value {
	values := make([]Value, len(exprs))
	for i := range exprs {
		values[i] = e.Eval(&exprs[i])
	}
	return values
}

// reference evaluates a name and the steps after it.
func (e Env) reference(root string, steps []syntax.Expr) Value {
	for b := e.bound; b != nil; b = b.outer {
		if b.name == root {
			return e.traverse(e.checked(e.use(b)), steps)
		}
	}
	steps = e.withoutIndex(root, steps)
	names := append(make([]string, 0, 1+len(steps)), root)
	for i := 0; i < len(steps) && steps[i].Kind == syntax.Field; i++ {
		names = append(names, steps[i].Text)
	}
	value, used := e.scope.Lookup(names)
	return e.traverse(e.checked(value), steps[used-1:])
}

func (e Env) traverse(value Value, steps []syntax.Expr) Value {
	for i := range steps {
		if step := &steps[i]; step.Kind == syntax.Field || step.Kind == syntax.Literal {
			value = e.index(value, []string{step.Text}, true)
		} else {
			key := e.Eval(step)
			_, exact := key.Exact()
			value = e.checked(e.index(e.checked(value), key.texts, exact))
		}
	}
	return value
}

// index returns collection[key], for a key that is any of keys, or exactly the first. A map that
// lacks the key gives Unknown, since a type constraint may supply it.
func (e Env) index(collection Value, keys []string, exact bool) Value {
	items := collection.items()
	if exact && collection.isOrdered() {
		if i, err := strconv.Atoi(keys[0]); err == nil && i >= 0 && i < len(items) {
			return items[i]
		}
	}
	options := make([]Value, 0, 2)
	if len(items) > 0 {
		options = append(options, e.budget.anyItem(collection))
	}
	for _, key := range keys {
		options = append(options, e.budget.Get(collection, key))
	}
	e.budget.Spend(len(keys))
	found := e.budget.Union(options...)
	if !found.IsNull() || !collection.isMap() {
		return found
	}
	if exact {
		if _, present := findField(collection.fields(), keys[0]); present {
			return found
		}
	}
	return Unknown
}

func (e Env) conditional(condition, then, otherwise *syntax.Expr) Value {
	switch text, _ := e.Eval(condition).Exact(); text {
	case "true":
		return e.Eval(then)
	case "false":
		return e.Eval(otherwise)
	}
	return e.budget.Union(e.Eval(then), e.Eval(otherwise))
}

func (e Env) comparison(expr *syntax.Expr) Value {
	left, leftExact := e.Eval(&expr.Args[0]).Exact()
	right, rightExact := e.Eval(&expr.Args[1]).Exact()
	if !leftExact || !rightExact {
		return Unknown
	}
	return Text(strconv.FormatBool((left == right) == (expr.Text == "==")))
}

// Constants evaluates what can refer to nothing, such as a module's fixed source. Each use has a budget of its own.
var Constants = NewEnv(emptyScope{}, nil)

type emptyScope struct{}

func (emptyScope) Lookup(names []string) (Value, int) { return Unknown, len(names) }
func (emptyScope) Overflowed()                        {}
func (emptyScope) Absolute(string) string             { return Wild }
func (emptyScope) Fileset(string, string) []string    { return []string{Wild} }
