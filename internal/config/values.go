package config

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// variable is the value of a Packer or Terraform variable: anything JSON can hold.
type variable struct{}

func (variable) read(_ *reader, _ string, n *node) any {
	return jsonLike(n, func(text string) any {
		// Spellings that only YAML takes for numbers, such as the account id 012345670123, stay text.
		if json.Valid([]byte(text)) {
			return json.Number(text)
		}
		return text
	})
}

// jsonLike converts n to maps, slices and scalars, leaving numbers to the caller.
func jsonLike(n *node, number func(text string) any) any {
	switch {
	case n.kind == yaml.MappingNode:
		result := make(values, len(n.pairs))
		for _, p := range n.pairs {
			result[p.key] = jsonLike(p.value, number)
		}
		return result
	case n.kind == yaml.SequenceNode:
		result := make([]any, len(n.items))
		for i, item := range n.items {
			result[i] = jsonLike(item, number)
		}
		return result
	case n.isNull():
		return nil
	case n.tag == "!!bool":
		return strings.EqualFold(n.text, "true")
	case (n.tag == "!!int" || n.tag == "!!float") && strings.Trim(n.text, "0123456789+-.eE") == "":
		return number(n.text)
	}
	return n.text
}

// copied returns a value that shares no map or list with the original.
func copied(value any) any {
	switch value := value.(type) {
	case values:
		result := make(values, len(value))
		for key, item := range value {
			result[key] = copied(item)
		}
		return result
	case []any:
		result := make([]any, len(value))
		for i, item := range value {
			result[i] = copied(item)
		}
		return result
	}
	return value
}

// merge returns over, laid on base where both are maps. It changes neither, and shares their
// parts, since many stacks may take one large value from the same entry.
func merge(base, over any) any {
	switch over := over.(type) {
	case values:
		under, _ := base.(values)
		if len(under) == 0 {
			return over
		}
		result := maps.Clone(under)
		for key, value := range over {
			result[key] = merge(under[key], value)
		}
		return result
	case appended:
		earlier, _ := base.(appended)
		return slices.Concat(earlier, over)
	case []string:
		return slices.Clone(over)
	}
	return over
}
