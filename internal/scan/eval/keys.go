package eval

import (
	"slices"
	"sort"
	"strings"
)

// maxScanned is the size up to which a map's keys are simply compared one by one.
const maxScanned = 8

// keyIndex finds the keys of a map that a text may equal. Two texts can be equal only if they
// agree up to the first wildcard in either, and likewise from the end, so it sorts the keys both ways.
type keyIndex struct {
	fields []field
	// allKnown says that no key has a wildcard, and allWild that each has Wild.
	allKnown, allWild bool
	// forward and backward are made when a wildcard is first met.
	forward, backward []spelling
	found             map[string]*Value
}

// spelling is the key of the field at an index, or that key reversed.
type spelling struct {
	text string
	at   int
}

func (c *collection) index(b *Budget) *keyIndex {
	memo := c.remembered()
	if memo.keys == nil {
		b.Spend(len(c.fields))
		memo.keys = &keyIndex{
			fields:   c.fields,
			allKnown: !slices.ContainsFunc(c.fields, func(f field) bool { return !Known(f.key) }),
			allWild:  !slices.ContainsFunc(c.fields, func(f field) bool { return !strings.Contains(f.key, Wild) }),
		}
	}
	return memo.keys
}

// get returns what the map may hold under key, or false if no key can equal it.
func (x *keyIndex) get(b *Budget, key string) (Value, bool) {
	if x.allKnown && Known(key) {
		if at, present := findField(x.fields, key); present {
			return x.fields[at].value, true
		}
		return Value{}, false
	}
	if x.found == nil {
		x.sort()
	}
	if first := strings.Index(key, Wild); first >= 0 && x.allWild {
		// What lies between two wildcards does not matter, because the other key's wildcard can stand for it.
		key = key[:first] + key[strings.LastIndex(key, Wild):]
	}
	value, known := x.found[key]
	if !known {
		value = x.search(b, key)
		x.found[key] = value
	}
	if value == nil {
		return Value{}, false
	}
	return *value, true
}

func (x *keyIndex) sort() {
	x.found = map[string]*Value{}
	for at, f := range x.fields {
		x.forward, x.backward = append(x.forward, spelling{f.key, at}), append(x.backward, spelling{reversed(f.key), at})
	}
	slices.SortFunc(x.backward, func(a, b spelling) int { return strings.Compare(a.text, b.text) })
}

func (x *keyIndex) search(b *Budget, key string) *Value {
	runs, count := candidates(x.forward, key)
	if others, fewer := candidates(x.backward, reversed(key)); fewer < count {
		runs, count = others, fewer
	}
	if !b.Spend(count) {
		return &overflow
	}
	var matches []int
	for _, run := range runs {
		for _, candidate := range run {
			if Overlap(x.fields[candidate.at].key, key) {
				matches = append(matches, candidate.at)
			}
		}
	}
	if len(matches) == 0 {
		return nil
	}
	slices.Sort(matches)
	options := make([]Value, len(matches))
	for i, at := range matches {
		options[i] = x.fields[at].value
	}
	return new(b.Union(options...))
}

// candidates returns the runs of sorted that agree with key up to the first wildcard in either, and their total length.
func candidates(sorted []spelling, key string) (runs [][]spelling, count int) {
	for i := 0; i < len(key) && !isWildcard(key[i]) && len(sorted) > 0; i++ {
		// All of sorted start with key[:i], and those that go on with a wildcard come before the rest.
		from := func(c int) int {
			return sort.Search(len(sorted), func(j int) bool { return len(sorted[j].text) > i && int(sorted[j].text[i]) >= c })
		}
		if run := sorted[:from(int(Clock[0])+1)]; len(run) > 0 {
			runs, count = append(runs, run), count+len(run)
		}
		sorted = sorted[from(int(key[i])):from(int(key[i])+1)]
	}
	return append(runs, sorted), count + len(sorted)
}

func reversed(text string) string {
	bytes := []byte(text)
	slices.Reverse(bytes)
	return string(bytes)
}
