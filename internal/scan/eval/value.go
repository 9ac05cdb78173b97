package eval

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Marks within a text. None can occur in a path that Terraform could open.
const (
	// Wild stands for any text.
	Wild = "\x00"
	// Clock stands for a date or time: digits and their separators.
	Clock = "\x01"
	// Top stands for the absolute path of the repository.
	Top = "/\x02"
)

// Past these bounds a value is widened, so that no code can make evaluation explode.
const (
	maxTexts = 512
	// maxLength is for all of a value's texts together.
	maxLength = 1 << 20
	maxWeight = 20_000
)

// Value is everything that an expression may be. Numbers and booleans are
// texts. The zero Value is null. Values are never changed once made.
type Value struct {
	texts []string
	// items are the elements of a list; ordered says that they are all of them, in order.
	items   []Value
	ordered bool
	// fields are the elements of a map, by keys that may hold wildcards.
	fields map[string]Value
	// partial says that some of the items or fields may be absent.
	partial bool
	// nullable says that the value may also be null.
	nullable bool
	// overflowed says that this value, or one inside it, hit a limit and lost possibilities that no wildcard covers.
	overflowed bool
	// weight counts the values inside this one. A value that occurs twice counts twice.
	weight int
}

// Unknown may be anything.
var Unknown = Text(Wild)

// overflow takes the place of a value that is past a bound.
var overflow = Value{texts: []string{Wild}, overflowed: true}

// Text returns a value that is any one of texts.
func Text(texts ...string) Value {
	if len(texts) > 1 {
		texts = slices.Compact(slices.Sorted(slices.Values(texts)))
	}
	if len(texts) > maxTexts {
		return widen(texts)
	}
	return Value{texts: texts}
}

// widen returns one text that covers all of sorted.
func widen(sorted []string) Value {
	first, last := sorted[0], sorted[len(sorted)-1]
	shared := 0
	for shared < len(first) && first[shared] == last[shared] {
		shared++
	}
	// In a path, a wildcard is taken not to lead out of its directory.
	leadsOut := slices.ContainsFunc(sorted, func(text string) bool {
		return strings.Contains(text[max(0, shared-2):], "../") || strings.Contains(text[max(0, shared-1):], Top)
	})
	return Value{texts: []string{strings.ToValidUTF8(first[:shared], "") + Wild}, overflowed: leadsOut}
}

func length(texts []string) (sum int) {
	for _, text := range texts {
		sum += len(text)
	}
	return sum
}

// List returns a list of exactly these items.
func List(items ...Value) Value { return bounded(Value{items: items, ordered: true}) }

// bag returns a list that holds any of items, in any order.
func bag(items ...Value) Value { return bounded(Value{items: items, partial: true}) }

// Map returns a map or object.
func Map(fields map[string]Value) Value { return bounded(Value{fields: fields}) }

func bounded(v Value) Value {
	v.weight = 0
	for _, item := range v.items {
		v.weight, v.overflowed = v.weight+item.weight+1, v.overflowed || item.overflowed
	}
	for _, field := range v.fields {
		v.weight, v.overflowed = v.weight+field.weight+1, v.overflowed || field.overflowed
	}
	if v.weight > maxWeight {
		return overflow
	}
	return v
}

// FromJSON converts maps, slices and scalars, as the configuration holds them.
func FromJSON(value any) Value {
	switch value := value.(type) {
	case nil:
		return Value{}
	case []any:
		items := make([]Value, len(value))
		for i, item := range value {
			items[i] = FromJSON(item)
		}
		return List(items...)
	case map[string]any:
		fields := map[string]Value{}
		for key, field := range value {
			fields[key] = FromJSON(field)
		}
		return Map(fields)
	}
	return Text(fmt.Sprint(value))
}

// Union returns a value that may be any of values.
func Union(values ...Value) Value {
	var present []Value
	for _, v := range values {
		if !v.IsNull() {
			present = append(present, v)
		}
	}
	nullable := len(present) < len(values) || slices.ContainsFunc(present, func(v Value) bool { return v.nullable })
	if len(present) == 1 {
		present[0].nullable = nullable
		return present[0]
	}
	var texts []string
	var items []Value
	var fields map[string][]Value
	for _, v := range present {
		texts, items = append(texts, v.texts...), append(items, v.items...)
		if v.fields != nil && fields == nil {
			fields = map[string][]Value{}
		}
		for key, field := range v.fields {
			fields[key] = append(fields[key], field)
		}
	}
	union := Text(texts...)
	union.items, union.nullable, union.partial = items, nullable, true
	union.overflowed = union.overflowed || slices.ContainsFunc(present, func(v Value) bool { return v.overflowed })
	if fields != nil {
		union.fields = map[string]Value{}
		for key, options := range fields {
			union.fields[key] = Union(options...)
		}
	}
	return bounded(union)
}

// IsNull reports whether the value can be nothing but null.
func (v Value) IsNull() bool {
	return len(v.texts) == 0 && len(v.items) == 0 && v.fields == nil && !v.ordered
}

// Texts returns the strings that the value may be.
func (v Value) Texts() []string { return v.texts }

// Exact returns the value's text if it has just one, wholly known.
func (v Value) Exact() (string, bool) {
	if len(v.texts) != 1 || !Known(v.texts[0]) || len(v.items) > 0 || v.fields != nil || v.nullable {
		return "", false
	}
	return v.texts[0], true
}

// Leaves returns every string in the value, at any depth.
func (v Value) Leaves() []string {
	leaves := slices.Clip(v.texts)
	for _, item := range v.items {
		leaves = append(leaves, item.Leaves()...)
	}
	for _, key := range slices.Sorted(maps.Keys(v.fields)) {
		leaves = append(leaves, v.fields[key].Leaves()...)
	}
	return leaves
}

// Definite reports whether the value is a collection that certainly holds each of its elements.
func (v Value) Definite() bool { return !v.partial && !v.nullable && len(v.texts) == 0 }

func (v Value) mayBeAnything() bool { return slices.Contains(v.texts, Wild) }

// Get returns what a map may hold under key, which may have wildcards.
func (v Value) Get(key string) Value {
	var options []Value
	if v.mayBeAnything() {
		options = append(options, Unknown)
	}
	for name, field := range v.fields {
		if Overlap(name, key) {
			options = append(options, field)
		}
	}
	return Union(options...)
}

// Element is one round of a loop.
type Element struct{ Key, Value Value }

// Elements returns what a loop over the value may see.
func (v Value) Elements() []Element {
	var elements []Element
	if v.mayBeAnything() {
		elements = append(elements, Element{Unknown, Unknown})
	}
	for i, item := range v.items {
		// A set's key is its element, and a list's is its index.
		key := Unknown
		if v.ordered {
			key = Text(fmt.Sprint(i))
		}
		elements = append(elements, Element{key, item})
	}
	for _, key := range slices.Sorted(maps.Keys(v.fields)) {
		elements = append(elements, Element{Text(key), v.fields[key]})
	}
	return elements
}

// anyElement covers every round of a loop at once.
func (v Value) anyElement() Element {
	var keys, values []Value
	for _, element := range v.Elements() {
		keys, values = append(keys, element.Key), append(values, element.Value)
	}
	return Element{Union(keys...), Union(values...)}
}

// Concat returns the texts of parts, one after the other.
func Concat(parts ...Value) Value {
	// The parts are joined in halves, because joining them in turn would copy a long heredoc once for each line.
	if half := len(parts) / 2; half > 8 {
		return concatenate(Concat(parts[:half]...), Concat(parts[half:]...))
	}
	text := Text("")
	for _, part := range parts {
		text = concatenate(text, part)
	}
	return text
}

// concatenate returns every text of a followed by every text of b.
func concatenate(a, b Value) Value {
	overflowed := a.overflowed || b.overflowed
	if len(a.texts)*len(b.texts) > maxTexts*8 {
		b = widen(b.texts)
	}
	if length(a.texts)*len(b.texts)+length(b.texts)*len(a.texts) > maxLength {
		return overflow
	}
	texts := make([]string, 0, len(a.texts)*len(b.texts))
	for _, l := range a.texts {
		for _, r := range b.texts {
			if strings.HasSuffix(l, Wild) {
				r = strings.TrimPrefix(r, Wild)
			}
			texts = append(texts, l+r)
		}
	}
	joined := Text(texts...)
	joined.overflowed = joined.overflowed || overflowed || b.overflowed
	return joined
}
