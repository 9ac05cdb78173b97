package eval

import (
	"slices"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"pipeline-gen/internal/scan/syntax"
)

// maxRounds bounds nested loops. Past it, a loop's rounds are taken all at once.
const maxRounds = 2000

// split returns the rounds of a loop, and the environment to run them in. An
// empty loop gets one round of nulls, so that the fixed paths in it are still seen.
func (e Env) split(collection Value) (Env, []Element) {
	elements := collection.Elements()
	if len(elements) == 0 {
		return e, []Element{{}}
	}
	if len(elements) > 1 && e.rounds*len(elements) > maxRounds {
		return e, []Element{collection.anyElement()}
	}
	e.rounds *= len(elements)
	return e, elements
}

func (e Env) loopRounds(expr *hclsyntax.ForExpr) []Env {
	e, elements := e.split(e.Eval(expr.CollExpr))
	rounds := make([]Env, len(elements))
	for i, element := range elements {
		rounds[i] = e.With(expr.KeyVar, element.Key).With(expr.ValVar, element.Value)
	}
	return rounds
}

// loop evaluates a for expression. Its `if` clause is ignored, which is safe because that only removes elements.
func (e Env) loop(expr *hclsyntax.ForExpr) Value {
	var items []Value
	fields := map[string]Value{}
	for _, round := range e.loopRounds(expr) {
		switch value := round.Eval(expr.ValExpr); {
		case expr.KeyExpr == nil:
			items = append(items, value)
		case expr.Group:
			setField(fields, round.Eval(expr.KeyExpr), bag(value))
		default:
			setField(fields, round.Eval(expr.KeyExpr), value)
		}
	}
	if expr.KeyExpr == nil {
		return bag(items...)
	}
	return bounded(Value{fields: fields, partial: true})
}

// Rounds returns one environment for each instance of a block, with its
// for_each element under name. A block without for_each has one instance.
func (e Env) Rounds(block *syntax.Block, name string) []Env {
	forEach := block.Attr("for_each")
	if forEach == nil {
		return []Env{e}
	}
	e, elements := e.split(e.Attr(forEach))
	rounds := make([]Env, len(elements))
	for i, element := range elements {
		rounds[i] = e.With(name, element.object())
	}
	return rounds
}

// AnyRound is like Rounds, with one environment for all instances. It evaluates nothing until asked.
func (e Env) AnyRound(block *syntax.Block) Env {
	forEach := block.Attr("for_each")
	if forEach == nil {
		return e
	}
	return e.withLazy("each", sync.OnceValue(func() Value { return e.Attr(forEach).anyElement().object() }))
}

func (element Element) object() Value {
	return Map(map[string]Value{"key": element.Key, "value": element.Value})
}

// Nested calls visit for each block in body, with dynamic blocks expanded.
func (e Env) Nested(body *syntax.Body, visit func(*syntax.Block, Env)) {
	for _, block := range body.Blocks {
		content := block.Block("content")
		if block.Type != "dynamic" || content == nil {
			visit(block, e)
			continue
		}
		iterator := block.Label(0)
		if attr := block.Attr("iterator"); attr != nil {
			if iterator = hcl.ExprAsKeyword(attr.Expr()); iterator == "" {
				iterator, _ = e.Attr(attr).Exact()
			}
		}
		for _, round := range e.Rounds(block, iterator) {
			labels := round.Attr(block.Attr("labels")).Leaves()
			visit(&syntax.Block{Type: block.Label(0), Labels: labels, Line: block.Line, Body: content.Body}, round)
		}
	}
}

// Calls calls visit for each function call in expr that wanted names, once for each round of the loops around it.
func (e Env) Calls(expr hclsyntax.Expression, wanted func(name string) bool, visit func(*hclsyntax.FunctionCallExpr, Env)) {
	_ = hclsyntax.Walk(expr, &callFinder{env: e, wanted: wanted, visit: visit}) // callFinder reports nothing.
}

type callFinder struct {
	env    Env
	wanted func(name string) bool
	visit  func(*hclsyntax.FunctionCallExpr, Env)
	// path holds the nodes that lead to the present one.
	path []hclsyntax.Node
}

func (f *callFinder) Enter(node hclsyntax.Node) hcl.Diagnostics {
	f.path = append(f.path, node)
	call, isCall := node.(*hclsyntax.FunctionCallExpr)
	if !isCall || !f.wanted(FunctionName(call)) {
		return nil
	}
	envs := []Env{f.env}
	for i, outer := range f.path[:len(f.path)-1] {
		loop, isLoop := outer.(*hclsyntax.ForExpr)
		if _, inside := f.path[i+1].(hclsyntax.ChildScope); isLoop && inside {
			var inner []Env
			for _, env := range envs {
				inner = slices.Concat(inner, env.loopRounds(loop))
			}
			envs = inner
		}
	}
	for _, env := range envs {
		f.visit(call, env)
	}
	return nil
}

func (f *callFinder) Exit(hclsyntax.Node) hcl.Diagnostics {
	f.path = f.path[:len(f.path)-1]
	return nil
}

// Memo holds the values of a scope's names, each worked out once.
type Memo struct {
	values map[string]Value
	depth  int
}

// Get returns the value of a name. One that depends on itself is Unknown.
func (m *Memo) Get(name string, compute func() Value) Value {
	if value, found := m.values[name]; found {
		return value
	}
	if m.depth > syntax.MaxNesting {
		return overflow
	}
	if m.values == nil {
		m.values = map[string]Value{}
	}
	m.values[name] = Unknown
	m.depth++
	value := compute()
	m.depth--
	m.values[name] = value
	return value
}
