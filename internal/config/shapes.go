package config

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// A shape checks one setting and returns its value in normal form, or nil
// after reporting a problem. where names the setting in messages.
type shape interface {
	read(r *reader, where string, n *node) any
}

// values holds settings in normal form, by key.
type values = map[string]any

func within(where, key string) string {
	if where == "" {
		return key
	}
	return where + "." + key
}

// mapping returns the pairs of n; a key with nothing under it has none.
func (r *reader) mapping(where string, n *node) []pair {
	if n.kind != yaml.MappingNode && !n.isNull() {
		r.fail(n.line, where, "expected `key: value` lines, found %s", describe(n))
	}
	return n.pairs
}

func describe(n *node) string {
	const shown = 60
	switch {
	case n.kind == yaml.MappingNode:
		return "a mapping"
	case n.kind == yaml.SequenceNode:
		return "a list"
	case n.isNull():
		return "nothing"
	case len(n.text) > shown:
		return "`" + strings.ToValidUTF8(n.text[:shown], "") + "…`"
	}
	return "`" + n.text + "`"
}

// object is a mapping with fixed keys. A key with no value counts as unset.
type object map[string]shape

func (o object) read(r *reader, where string, n *node) any {
	result := values{}
	for _, p := range r.mapping(where, n) {
		field, known := o[p.key]
		_, isReason := field.(reason)
		switch {
		case where == "" && strings.HasPrefix(p.key, "x-"):
		case !known:
			r.fail(p.line, where, "unknown key %q. %s", p.key, o.advise(p.key))
		case !p.value.isNull() || isReason:
			if value := field.read(r, within(where, p.key), p.value); value != nil {
				result[p.key] = value
			}
		}
	}
	return result
}

func (o object) advise(unknown string) string {
	if home := homeOf(unknown); home != "" {
		return "It belongs " + home
	}
	return suggest(unknown, slices.Sorted(maps.Keys(o)))
}

func (o object) with(more object) object {
	both := maps.Clone(o)
	maps.Copy(both, more)
	return both
}

// dictionary is a mapping whose keys are variable names.
type dictionary struct{ of shape }

func (d dictionary) read(r *reader, where string, n *node) any {
	result := values{}
	for _, p := range r.mapping(where, n) {
		if p.key == "" || strings.ContainsAny(p.key, "= \t\n\x00") {
			r.fail(p.line, where, "%q cannot name a variable. Write `NAME: value`", p.key)
		}
		result[p.key] = d.of.read(r, within(where, p.key), p.value)
	}
	return result
}

// list is a list of strings, or one string.
type list struct {
	of      scalar
	appends bool
}

// appended is a list that merge adds to an earlier one.
type appended []string

func (l list) read(r *reader, where string, n *node) any {
	var result []string
	for _, item := range asList(n) {
		if text, ok := l.of.read(r, where, item).(string); ok {
			result = append(result, text)
		}
	}
	if l.appends {
		return appended(result)
	}
	return result
}

// scalar is a single value, parsed from its text as written.
type scalar func(text string) (any, error)

func (s scalar) read(r *reader, where string, n *node) any {
	if n.kind != yaml.ScalarNode {
		advice := ""
		if n.kind == yaml.MappingNode {
			advice = `. Put quotes around text that starts with { or holds ": "`
		}
		r.fail(n.line, where, "expected a single value, found %s%s", describe(n), advice)
		return nil
	}
	text := n.text
	if n.isNull() {
		text = ""
	}
	value, err := s(text)
	if err != nil {
		r.fail(n.line, where, "%v", err)
		return nil
	}
	return value
}

// reason is the value of `frozen`. Unlike any other it may not be left empty, since that would silently freeze nothing.
type reason struct{}

func (reason) read(r *reader, where string, n *node) any {
	return scalar(func(text string) (any, error) {
		if strings.TrimSpace(text) == "" {
			return nil, errors.New("it is empty. Write the reason for the freeze, in quotes if it holds a #, or false for no freeze")
		}
		return optionalLine(text)
	}).read(r, where, n)
}

// choice is one of a few words.
type choice []string

func (c choice) read(r *reader, where string, n *node) any {
	// Tools that speak YAML 1.1 save `off` as `false`.
	if n.tag == "!!bool" && strings.EqualFold(n.text, "false") && slices.Contains(c, "off") {
		return "off"
	}
	if n.kind != yaml.ScalarNode || !slices.Contains(c, n.text) {
		r.fail(n.line, where, "found %s. Use one of: %s", describe(n), strings.Join(c, ", "))
		return nil
	}
	return n.text
}
