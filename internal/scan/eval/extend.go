package eval

import (
	"encoding/json"
	"strings"

	"pipeline-gen/internal/scan/syntax"
)

// Functions is a scope with functions of its own, as Terragrunt has.
type Functions interface {
	// Call returns what a call may give, or false to leave it to the evaluator.
	Call(env Env, call *syntax.Expr) (Value, bool)
	// Operate returns what operators may give, which the evaluator does not work out.
	Operate(env Env, operation *syntax.Expr) Value
}

// MayBeAnything reports whether nothing at all is known of one of the value's possibilities.
func (v Value) MayBeAnything() bool { return v.mayBeAnything() }

// MayBeNull reports whether null is one of the value's possibilities.
func (v Value) MayBeNull() bool { return v.nullable || v.IsNull() }

// Cover returns one text that may be any of texts: what they all start and end with, around a wildcard.
func Cover(texts ...string) string {
	cover := texts[0]
	for _, text := range texts[1:] {
		if text == cover {
			continue
		}
		start, end, shorter := 0, 0, min(len(text), len(cover))
		for start < shorter && text[start] == cover[start] && !isWildcard(text[start]) {
			start++
		}
		for start+end < shorter && text[len(text)-1-end] == cover[len(cover)-1-end] && !isWildcard(text[len(text)-1-end]) {
			end++
		}
		cover = strings.ToValidUTF8(cover[:start]+Wild+cover[len(cover)-end:], "")
	}
	return cover
}

// Encode returns JSON that has every element that an object may have, and for each text one that covers its forms.
func (e Env) Encode(expr *syntax.Expr) Value {
	value := e.Eval(expr)
	if !value.isMap() || value.mayBeAnything() {
		return Unknown
	}
	text, err := json.Marshal(e.budget.plain(value))
	if err != nil || e.budget.Exhausted() {
		return e.checked(overflow)
	}
	return Text(string(text))
}

func (b *Budget) plain(v Value) any {
	switch {
	case !b.Spend(1) || v.IsNull():
		return nil
	case v.collection == nil:
		return Cover(v.texts...)
	case v.isMap():
		fields := map[string]any{}
		for _, f := range v.fields() {
			fields[f.key] = b.plain(f.value)
		}
		return fields
	}
	items := []any{}
	for _, item := range v.items() {
		items = append(items, b.plain(item))
	}
	return items
}
