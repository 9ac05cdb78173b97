package eval

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// FunctionName returns the name of the function that call calls.
func FunctionName(call *hclsyntax.FunctionCallExpr) string {
	return strings.TrimPrefix(call.Name, "core::")
}

func (e Env) call(call *hclsyntax.FunctionCallExpr) Value {
	name := FunctionName(call)
	if name == "timestamp" || name == "plantimestamp" {
		return Text(Clock)
	}
	args := e.evalAll(call.Args)
	if len(args) == 0 {
		return Unknown
	}
	if last := args[len(args)-1]; call.ExpandFinal {
		args = args[:len(args)-1]
		switch {
		case last.ordered:
			args = append(args, last.items...)
		case name == "merge":
			return Union(append(args, last.anyElement().Value)...)
		case name == "concat" || name == "setunion":
			args = append(args, bag(last.anyElement().Value.anyElement().Value))
		default:
			return Unknown
		}
		if len(args) == 0 {
			return Value{}
		}
	}
	switch name {
	case "abspath":
		return eachText(args, func(texts []string) Value { return Text(e.scope.Absolute(texts[0])) })
	case "env":
		return eachText(args, func(texts []string) Value {
			if environment, has := e.scope.(Environment); has {
				if value, known := environment.Getenv(texts[0]); known {
					return Text(value)
				}
			}
			return Unknown
		})
	case "fileset":
		return eachText(args, func(texts []string) Value { return e.fileset(texts) })
	}
	if value, known := collectionFunction(name, args); known {
		return value
	}
	return stringFunction(name, args)
}

func (e Env) fileset(args []string) Value {
	if len(args) != 2 || !Known(args[0]) || !Known(args[1]) {
		return Unknown
	}
	return set(e.scope.Fileset(args[0], args[1]))
}

// set returns a set of strings, which loops see as a map of each to itself.
func set(texts []string) Value {
	fields := map[string]Value{}
	for _, text := range texts {
		fields[text] = Text(text)
	}
	return Map(fields)
}

func collectionFunction(name string, args []Value) (Value, bool) {
	switch first := args[0]; name {
	case "tostring", "tomap", "tonumber", "tobool", "sensitive", "nonsensitive":
		return first, true
	case "try", "coalesce", "coalescelist":
		if text, exact := first.Exact(); exact && text != "" && name == "coalesce" {
			return first, true
		}
		return Union(args...), true
	case "toset":
		if element := first.anyElement().Value; len(element.items) == 0 && element.fields == nil {
			texts := set(element.texts)
			texts.partial = !first.Definite()
			texts.overflowed = texts.overflowed || element.overflowed
			return texts, true
		}
		return bag(members(first)...), true
	case "tolist", "sort", "distinct", "compact", "reverse", "slice", "values", "setsubtract", "setintersection":
		return bag(members(first)...), true
	case "list":
		return List(args...), true
	case "concat", "setunion":
		if name == "concat" && !slices.ContainsFunc(args, func(v Value) bool { return !v.ordered }) {
			return List(members(args...)...), true
		}
		return bag(members(args...)...), true
	case "flatten":
		return bag(flatten(first)...), true
	case "keys":
		return bag(first.anyElement().Key), true
	case "one", "element":
		return first.anyElement().Value, true
	case "merge":
		return merge(args), true
	case "lookup":
		return lookup(args), true
	}
	return Value{}, false
}

func members(collections ...Value) []Value {
	var values []Value
	for _, collection := range collections {
		for _, element := range collection.Elements() {
			values = append(values, element.Value)
		}
	}
	return values
}

func flatten(list Value) []Value {
	var flat []Value
	for _, member := range members(list) {
		if len(member.items) > 0 {
			flat = append(flat, flatten(bag(member.items...))...)
		}
		// A set of strings looks like a map here, so keep both readings.
		for _, key := range slices.Sorted(maps.Keys(member.fields)) {
			if slices.Contains(member.fields[key].texts, key) {
				flat = append(flat, Text(key))
			}
		}
		member.items, member.ordered = nil, false
		flat = append(flat, bounded(member))
	}
	return flat
}

// merge keeps what a later map overrides as well, since that map may lack the key in some of its forms.
func merge(args []Value) Value {
	fields := map[string]Value{}
	for _, arg := range args {
		if arg.mayBeAnything() {
			fields[Wild] = Unknown
		}
		for key, field := range arg.fields {
			setField(fields, Text(key), field)
		}
	}
	return bounded(Value{fields: fields, partial: slices.ContainsFunc(args, func(v Value) bool { return v.partial })})
}

func lookup(args []Value) Value {
	if len(args) < 2 {
		return Unknown
	}
	options := slices.Clone(args[2:])
	for _, key := range args[1].texts {
		options = append(options, args[0].Get(key))
	}
	return Union(options...)
}
