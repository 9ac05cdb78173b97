package eval

import (
	"iter"
	"math"

	"pipeline-gen/internal/scan/syntax"
)

// maxRounds bounds nested loops. Past it, a loop's rounds are taken all at once.
const maxRounds = 2000

// outerLoop is what the rounds of a loop share, with those of the loops inside it.
type outerLoop struct {
	// invariants holds the values of the expressions that use no loop's variable.
	invariants map[*syntax.Expr]Value
	// shallowest is the least depth of any variable used since Varies began to watch.
	shallowest int
}

// Varies runs work, and reports whether it used a variable that may differ in another round of the enclosing loops.
func (e Env) Varies(work func()) bool {
	if e.loop == nil {
		work()
		return false
	}
	before := e.loop.shallowest
	e.loop.shallowest = math.MaxInt
	work()
	varies := e.loop.shallowest <= e.depth
	e.loop.shallowest = min(e.loop.shallowest, before)
	return varies
}

// InLoop reports whether what is evaluated here may be evaluated again, for another round.
func (e Env) InLoop() bool { return e.loop != nil }

// use returns a variable's value, and notes the use for Varies.
func (e Env) use(b *binding) Value {
	if b.depth > 0 {
		e.loop.shallowest = min(e.loop.shallowest, b.depth)
	}
	if compute := b.compute; compute != nil {
		b.value, b.compute = compute(), nil
	}
	return b.value
}

// split returns the rounds of a loop, and the environment to run them in. An
// empty loop gets one round of nulls, so that the fixed paths in it are still seen.
func (e Env) split(collection Value) (Env, []Element) {
	switch count := collection.elementCount(); {
	case count == 0:
		return e, []Element{{}}
	case count == 1:
	case e.rounds*count > maxRounds:
		element := e.budget.anyElement(collection)
		if e.budget.Exhausted() {
			e.scope.Overflowed()
		}
		return e, []Element{element}
	case !e.budget.Spend(count):
		return e, []Element{{e.checked(overflow), overflow}}
	default:
		if e.rounds *= count; e.loop == nil {
			e.loop = &outerLoop{invariants: map[*syntax.Expr]Value{}}
		}
	}
	return e, collection.Elements()
}

func (e Env) loopRounds(loop syntax.Loop) iter.Seq[Env] {
	return func(yield func(Env) bool) {
		e, elements := e.split(e.Eval(loop.Collection))
		for _, element := range elements {
			round := e
			if loop.KeyName != "" {
				round = round.With(loop.KeyName, element.Key)
			}
			if !yield(round.With(loop.ValueName, element.Value)) {
				return
			}
		}
	}
}

// forExpression ignores the `if` clause, which is safe because that only removes elements.
func (e Env) forExpression(expr *syntax.Expr) Value {
	loop, _ := expr.Loop()
	if expr.Kind == syntax.ForList {
		var items []Value
		for round := range e.loopRounds(loop) {
			items = append(items, round.Eval(&loop.Body[0]))
		}
		return bag(items...)
	}
	var fields []field
	for round := range e.loopRounds(loop) {
		value := round.Eval(&loop.Body[1])
		if expr.Kind == syntax.ForGroups {
			value = bag(value)
		}
		fields = e.budget.appendFields(fields, round.Eval(&loop.Body[0]), value)
	}
	result := sortedMap(e.budget.byKey(fields))
	result.partial = true
	return result
}

// Rounds returns one environment for each instance of a block, with its
// for_each element under name. A block without for_each has one instance.
func (e Env) Rounds(block *syntax.Block, name string) []Env {
	forEach := block.Attr("for_each")
	if forEach == nil {
		return []Env{e}
	}
	e = e.metered()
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
	round := e.With("each", Value{})
	round.bound.compute = func() Value { return e.metered().budget.anyElement(e.Attr(forEach)).object() }
	return round
}

func (element Element) object() Value {
	return sortedMap([]field{{"key", element.Key}, {"value", element.Value}})
}

// Nested calls visit for each block in body, with dynamic blocks expanded.
func (e Env) Nested(body *syntax.Body, visit func(*syntax.Block, Env)) {
	e = e.metered()
	for _, block := range body.Blocks {
		content := block.Block("content")
		if block.Type != "dynamic" || content == nil {
			visit(block, e)
			continue
		}
		iterator := block.Label(0)
		if attr := block.Attr("iterator"); attr != nil {
			if iterator = attr.Expr().Keyword(); iterator == "" {
				iterator, _ = e.Attr(attr).Exact()
			}
		}
		for _, round := range e.Rounds(block, iterator) {
			labels := round.Attr(block.Attr("labels")).Leaves()
			round.budget.Spend(len(labels))
			visit(&syntax.Block{Type: block.Label(0), Labels: labels, Line: block.Line, Body: content.Body}, round)
		}
	}
}

// Calls calls visit for each function call in expr that wanted names, once for each round of the loops around it.
func (e Env) Calls(expr *syntax.Expr, wanted func(name string) bool, visit func(*syntax.Expr, Env)) {
	f := callFinder{env: e.metered(), wanted: wanted, visit: visit}
	if f.find(expr, nil); f.env.budget.Exhausted() {
		e.scope.Overflowed()
	}
}

type callFinder struct {
	env    Env
	wanted func(name string) bool
	visit  func(*syntax.Expr, Env)
}

// find searches expr, which is in the bodies of loops.
func (f *callFinder) find(expr *syntax.Expr, loops []syntax.Loop) {
	args := expr.Args
	if len(args) > 0 && !f.env.budget.Spend(1) {
		return
	}
	if loop, isLoop := expr.Loop(); isLoop {
		f.find(loop.Collection, loops)
		args, loops = loop.Body, append(loops, loop)
	} else if name := FunctionName(expr); name != "" && f.wanted(name) {
		f.visitRounds(expr, f.env, loops)
	}
	for i := range args {
		f.find(&args[i], loops)
	}
}

func (f *callFinder) visitRounds(call *syntax.Expr, env Env, loops []syntax.Loop) {
	if len(loops) == 0 {
		f.visit(call, env)
		return
	}
	for round := range env.loopRounds(loops[0]) {
		if f.visitRounds(call, round, loops[1:]); env.budget.Exhausted() {
			return
		}
	}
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
