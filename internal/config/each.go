package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Limits of one `each`.
const (
	maxEachNames    = 10_000
	maxPlaceholders = 10
)

var (
	placeholderName = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)
	// The pattern includes a leading $, so that a shell's ${env} is not mistaken for the placeholder {env}.
	placeholderUse = regexp.MustCompile(`\$?\{[A-Za-z_][\w-]*\}`)
)

// binding maps "{env}" to one of its values.
type binding map[string]string

// placeholders is the value of `each`. It reads as every combination of its lists.
type placeholders struct{}

func (placeholders) read(r *reader, where string, n *node) any {
	if len(n.pairs) > maxPlaceholders {
		r.fail(n.line, where, "it has more than %d placeholders. Use fewer", maxPlaceholders)
		return nil
	}
	bindings := []binding{{}}
	for _, p := range r.mapping(where, n) {
		choices, _ := list{of: oneLine}.read(r, within(where, p.key), p.value).([]string)
		switch {
		case !placeholderName.MatchString(p.key):
			r.fail(p.line, where, "%q cannot name a placeholder. Use letters, digits, - and _", p.key)
			return nil
		case len(choices) == 0:
			r.fail(p.line, where, "%q has no values. List some, or remove the entry", p.key)
			return nil
		case len(bindings)*len(choices) > maxEachNames:
			r.fail(p.line, where, "it makes more than %d names. Use fewer values", maxEachNames)
			return nil
		}
		var combined []binding
		for _, earlier := range bindings {
			for _, value := range choices {
				if !r.spend(p.line, value) {
					return nil
				}
				next := maps.Clone(earlier)
				next["{"+p.key+"}"] = value
				combined = append(combined, next)
			}
		}
		bindings = combined
	}
	return bindings
}

// expand returns one entry for each combination of its `each`, or the entry itself if it has none.
func (r *reader) expand(where string, entry pair) []pair {
	at := slices.IndexFunc(entry.value.pairs, func(p pair) bool { return p.key == "each" })
	if at < 0 {
		return []pair{entry}
	}
	each := entry.value.pairs[at]
	where = within(where, "each")
	bindings, ok := placeholders{}.read(r, where, each.value).([]binding)
	if !ok {
		return nil
	}
	for _, p := range each.value.pairs {
		if len(asList(p.value)) > 1 && !strings.Contains(entry.key, "{"+p.key+"}") {
			r.fail(p.line, where, "every name must differ. Put {%s} in this one: \"%s-{%s}\"", p.key, entry.key, p.key)
			return nil
		}
	}
	body := *entry.value
	body.pairs = slices.Delete(slices.Clone(body.pairs), at, at+1)
	var expanded []pair
	for _, b := range bindings {
		filled := r.fill(&body, b)
		name := b.replace(entry.key)
		if filled == nil || !r.spend(entry.line, name) {
			return nil
		}
		expanded = append(expanded, pair{name, entry.line, filled})
	}
	return expanded
}

func (b binding) replace(text string) string {
	if !strings.Contains(text, "{") {
		return text
	}
	return placeholderUse.ReplaceAllStringFunc(text, func(use string) string {
		if value, ok := b[use]; ok {
			return value
		}
		return use
	})
}

// fill copies n with its placeholders replaced. It returns nil past the size limit.
func (r *reader) fill(n *node, b binding) *node {
	filled := &node{kind: n.kind, line: n.line, tag: n.tag, text: b.replace(n.text)}
	if !r.spend(n.line, filled.text) {
		return nil
	}
	for _, item := range n.items {
		if item = r.fill(item, b); item == nil {
			return nil
		}
		filled.items = append(filled.items, item)
	}
	for _, p := range n.pairs {
		p.key = b.replace(p.key)
		if p.value = r.fill(p.value, b); p.value == nil || !r.spend(p.line, p.key) {
			return nil
		}
		filled.pairs = append(filled.pairs, p)
	}
	return filled
}
