package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// entry is one key under `images` or `stacks`, after `each`.
type entry struct {
	name     string
	line     int
	fromEach bool
	settings values
}

func (e entry) isGlob() bool { return strings.ContainsAny(e.name, "*?[{") }

// matches also takes the name literally, for a directory such as "[legacy]".
func (e entry) matches(name string) bool {
	return e.name == name || doublestar.MatchUnvalidated(e.name, name)
}

// entries are those of one section. Each slice runs from the least specific to the most.
type entries struct {
	globs    []entry
	exact    map[string][]entry
	declared []string
}

// section is `images` or `stacks`.
type section struct {
	settings object
	// declaredBy is the key that makes an entry declare an item.
	declaredBy string
}

func (s section) read(r *reader, where string, n *node) any {
	var all []entry
	type identity struct {
		name     string
		fromEach bool
	}
	seen := map[identity]int{}
	for _, written := range r.mapping(where, n) {
		here := within(where, written.key)
		for _, p := range r.expand(here, written) {
			name, err := cleanGlob(p.key)
			if err != nil {
				r.fail(p.line, where, "%v", err)
			}
			e := entry{name: name, line: p.line, fromEach: p.key != written.key}
			e.settings, _ = s.settings.read(r, here, p.value).(values)
			if first, repeated := seen[identity{name, e.fromEach}]; repeated && (!e.fromEach || first == e.line) && err == nil {
				r.fail(p.line, where, "%q is already named on line %d. Keep one", name, first)
			}
			seen[identity{name, e.fromEach}] = e.line
			if e.isGlob() && e.settings[s.declaredBy] != nil {
				r.fail(p.line, here, "a glob cannot set %q. Use an exact name, or give each placeholder its values with `each`", s.declaredBy)
			}
			all = append(all, e)
		}
	}
	return s.index(all)
}

func (s section) index(all []entry) entries {
	written := func(e entry) int {
		if e.fromEach {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(all, func(a, b entry) int {
		return cmp.Or(len(a.name)-len(b.name), written(a)-written(b))
	})
	result := entries{exact: map[string][]entry{}}
	for _, e := range all {
		if e.isGlob() {
			result.globs = append(result.globs, e)
			continue
		}
		result.exact[e.name] = append(result.exact[e.name], e)
		if e.settings[s.declaredBy] != nil {
			result.declared = append(result.declared, e.name)
		}
	}
	slices.Sort(result.declared)
	result.declared = slices.Compact(result.declared)
	return result
}

// resolve merges the entries that match name into a value of the caller's own.
func (es entries) resolve(name string) values {
	result := values{}
	lay := func(e entry) {
		for key, value := range e.settings {
			if more, ok := value.([]string); ok && (key == "inputs" || key == "protect") {
				result[key] = append(get[[]string](result, key, nil), more...)
			} else {
				result[key] = merge(result[key], value)
			}
		}
	}
	for _, e := range es.globs {
		if e.matches(name) {
			lay(e)
		}
	}
	for _, e := range es.exact[name] {
		lay(e)
	}
	return result
}

// unmatched describes the entries that apply to none of names.
func (es entries) unmatched(file, noun, declaredBy string, names []string) []string {
	known := make(map[string]bool, len(names))
	for _, name := range names {
		known[name] = true
	}
	var idle []entry
	for _, e := range es.globs {
		if !slices.ContainsFunc(names, e.matches) {
			idle = append(idle, e)
		}
	}
	for name, named := range es.exact {
		if !known[name] {
			idle = append(idle, named...)
		}
	}
	slices.SortFunc(idle, func(a, b entry) int { return cmp.Or(a.line-b.line, strings.Compare(a.name, b.name)) })
	var warnings []string
	for _, e := range idle {
		advice := fmt.Sprintf("Remove the entry, or declare the %s with `%s`.", noun, declaredBy)
		if e.isGlob() {
			advice = "Correct or remove the entry: * stops at a slash, ** does not."
		}
		if nearest := Nearest(e.name, names); nearest != "" {
			advice = fmt.Sprintf("Did you mean %q?", nearest)
		}
		warnings = append(warnings, fmt.Sprintf("%s: %q matches no %s, so its settings do nothing. %s", position(file, e.line), e.name, noun, advice))
	}
	return warnings
}
