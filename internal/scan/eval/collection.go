package eval

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// collection is the elements of a value that may be a list, a map, or either. Values share it.
type collection struct {
	// items are the elements of a list; ordered says that they are all of them, in order.
	items   []Value
	ordered bool
	// fields are the elements of a map, sorted by keys that may hold wildcards.
	fields []field
	isMap  bool
	memo   *collectionMemo
}

type field struct {
	key   string
	value Value
}

// collectionMemo holds what each round of a loop would otherwise work out again.
type collectionMemo struct {
	anyItem *Value
	// anyElement is for a value that is only this collection, and anyOrUnknown for one that may also be anything.
	anyElement, anyOrUnknown *Element
	keys                     *keyIndex
	// absolute is nil until AbsolutePaths is asked for.
	absolute []string
}

func (c *collection) remembered() *collectionMemo {
	if c.memo == nil {
		c.memo = &collectionMemo{}
	}
	return c.memo
}

func (v Value) items() []Value {
	if v.collection == nil {
		return nil
	}
	return v.collection.items
}

func (v Value) fields() []field {
	if v.collection == nil {
		return nil
	}
	return v.collection.fields
}

func (v Value) isOrdered() bool { return v.collection != nil && v.collection.ordered }
func (v Value) isMap() bool     { return v.collection != nil && v.collection.isMap }

// holding returns the value with other elements.
func (v Value) holding(c collection) Value {
	v.collection = nil
	if len(c.items) > 0 || c.ordered || c.isMap {
		v.collection = &collection{items: c.items, ordered: c.ordered, fields: c.fields, isMap: c.isMap}
	}
	for i := range c.items {
		v.overflowed = v.overflowed || c.items[i].overflowed
	}
	for i := range c.fields {
		v.overflowed = v.overflowed || c.fields[i].value.overflowed
	}
	return v
}

// withoutItems returns what the value may be apart from a list.
func (v Value) withoutItems() Value {
	if len(v.items()) == 0 && !v.isOrdered() {
		return v
	}
	return v.holding(collection{fields: v.fields(), isMap: v.isMap()})
}

// List returns a list of exactly these items.
func List(items ...Value) Value { return Value{}.holding(collection{items: items, ordered: true}) }

// bag returns a list that holds any of items, in any order.
func bag(items ...Value) Value {
	return Value{partial: true}.holding(collection{items: thinned(items)})
}

// Map returns a map or object.
func Map(values map[string]Value) Value {
	fields := make([]field, 0, len(values))
	for _, key := range slices.Sorted(maps.Keys(values)) {
		fields = append(fields, field{key, values[key]})
	}
	return sortedMap(fields)
}

func sortedMap(fields []field) Value { return Value{}.holding(collection{fields: fields, isMap: true}) }

// appendFields adds value under each text that key may be.
func (b *Budget) appendFields(fields []field, key, value Value) []field {
	b.Spend(len(key.texts))
	for _, text := range key.texts {
		fields = append(fields, field{text, value})
	}
	return fields
}

// byKey sorts fields in place, and joins those that share a key.
func (b *Budget) byKey(fields []field) []field {
	const fewRuns = 4
	runs := 1
	for i := 1; i < len(fields) && runs <= fewRuns; i++ {
		if fields[i-1].key >= fields[i].key {
			runs++
		}
	}
	if runs == 1 {
		return fields
	}
	sort := slices.SortFunc[[]field]
	if runs <= fewRuns {
		// The stable sort merges sorted runs in little more than one pass, but is slower on any other input.
		sort = slices.SortStableFunc[[]field]
	}
	sort(fields, func(a, b field) int { return strings.Compare(a.key, b.key) })
	joined := fields[:0]
	var options []Value
	for i, next := range fields {
		if options = append(options, next.value); i+1 < len(fields) && fields[i+1].key == next.key {
			continue
		}
		if len(options) > 1 {
			next.value = b.Union(options...)
		}
		joined, options = append(joined, next), options[:0]
	}
	if len(joined) < len(fields)/2 {
		// A copy lets go of the room that the repeats took.
		return slices.Clone(joined)
	}
	return joined
}

func findField(fields []field, key string) (int, bool) {
	return slices.BinarySearchFunc(fields, key, func(f field, key string) int { return strings.Compare(f.key, key) })
}

// Get returns what a map may hold under key, which may have wildcards.
func (v Value) Get(key string) Value { return new(Budget).Get(v, key) }

// Get is [Value.Get] within the budget.
func (b *Budget) Get(v Value, key string) Value {
	options := make([]Value, 0, 2)
	if v.mayBeAnything() {
		options = append(options, Unknown)
	}
	if fields := v.fields(); len(fields) > maxScanned {
		if found, ok := v.collection.index(b).get(b, key); ok {
			options = append(options, found)
		}
	} else {
		for i := range fields {
			if Overlap(fields[i].key, key) {
				options = append(options, fields[i].value)
			}
		}
	}
	return b.Union(options...)
}

// Element is one round of a loop.
type Element struct{ Key, Value Value }

func (v Value) elementCount() int {
	count := len(v.items()) + len(v.fields())
	if v.mayBeAnything() {
		count++
	}
	return count
}

// Elements returns what a loop over the value may see.
func (v Value) Elements() []Element {
	elements := make([]Element, 0, v.elementCount())
	if v.mayBeAnything() {
		elements = append(elements, Element{Unknown, Unknown})
	}
	for i, item := range v.items() {
		elements = append(elements, Element{v.itemKey(i), item})
	}
	for _, f := range v.fields() {
		elements = append(elements, Element{Text(f.key), f.value})
	}
	return elements
}

// itemKey returns an item's index. Without an order that is unknown, and a set's key is its element.
func (v Value) itemKey(i int) Value {
	if !v.isOrdered() {
		return Unknown
	}
	return Text(strconv.Itoa(i))
}

// members returns the values of the collections' elements.
func (b *Budget) members(collections ...Value) []Value {
	count := 0
	for _, v := range collections {
		count += v.elementCount()
	}
	if !b.Spend(count) {
		return []Value{overflow}
	}
	values := make([]Value, 0, count)
	for _, v := range collections {
		if v.mayBeAnything() {
			values = append(values, Unknown)
		}
		values = append(values, v.items()...)
		for _, f := range v.fields() {
			values = append(values, f.value)
		}
	}
	return values
}

// anyElement covers every round of a loop at once.
func (b *Budget) anyElement(v Value) Element {
	known := new(*Element)
	if v.collection != nil {
		if known = &v.collection.remembered().anyElement; v.mayBeAnything() {
			known = &v.collection.memo.anyOrUnknown
		}
	}
	if *known == nil {
		*known = &Element{anyKey(v), b.Union(b.members(v)...)}
	}
	return **known
}

func anyKey(v Value) Value {
	keys := make([]string, 0, v.elementCount())
	if v.mayBeAnything() {
		keys = append(keys, Wild)
	}
	for i := range v.items() {
		keys = append(keys, v.itemKey(i).texts...)
	}
	for _, f := range v.fields() {
		keys = append(keys, f.key)
	}
	return ownTexts(keys)
}

// anyItem covers every item of a list that has some.
func (b *Budget) anyItem(v Value) Value {
	memo := v.collection.remembered()
	if memo.anyItem == nil {
		memo.anyItem = new(b.Union(v.items()...))
	}
	return *memo.anyItem
}

// Seen holds what has been listed. The zero Seen is empty.
type Seen struct {
	collections map[*collection]bool
	texts       map[string]bool
}

// isNew reports whether text has not been asked about before.
func (s *Seen) isNew(text string) bool {
	if s.texts[text] {
		return false
	}
	if s.texts == nil {
		s.texts = map[string]bool{}
	}
	s.texts[text] = true
	return true
}

// Leaves returns every string in the value, at any depth. A collection that occurs twice is listed once.
func (v Value) Leaves() []string {
	if v.collection == nil {
		return slices.Clip(v.texts)
	}
	var leaves []string
	new(Seen).walk(v, func(texts []string) bool {
		leaves = append(leaves, texts...)
		return true
	})
	return leaves
}

// walk hands visit the texts of v and of each value in it, until visit returns false.
func (s *Seen) walk(v Value, visit func([]string) bool) bool {
	if !visit(v.texts) {
		return false
	}
	if v.collection == nil || s.collections[v.collection] {
		return true
	}
	if s.collections == nil {
		s.collections = map[*collection]bool{}
	}
	s.collections[v.collection] = true
	for _, item := range v.items() {
		if !s.walk(item, visit) {
			return false
		}
	}
	for _, f := range v.fields() {
		if !s.walk(f.value, visit) {
			return false
		}
	}
	return true
}
