package conventions

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"
)

// Entry is one key under `images` or `stacks`, or one item of `ignore`.
type Entry struct {
	Key, Comment string
	// Off leaves it commented out.
	Off    bool
	Fields []Field
}

// Field is one setting.
type Field struct {
	Key     string
	Value   any
	Comment string
	Off     bool
}

// IsEmpty reports whether there is nothing to add.
func (p *Proposal) IsEmpty() bool { return len(p.Ignore)+len(p.Images)+len(p.Stacks) == 0 }

// YAML words the proposal. A commented line is right once its "# " is removed.
func (p *Proposal) YAML() string {
	var out strings.Builder
	line := func(off bool, indent int, text string) {
		out.WriteString(strings.Repeat(" ", indent))
		if off {
			out.WriteString("# ")
		}
		out.WriteString(text + "\n")
	}
	comment := func(indent int, text string) {
		for part := range strings.Lines(text) {
			line(true, indent, strings.Join(strings.FieldsFunc(part, unicode.IsSpace), " "))
		}
	}
	for i, entries := range [][]*Entry{p.Ignore, p.Images, p.Stacks} {
		if len(entries) > 0 {
			line(false, 0, "\n"+[]string{"ignore", "images", "stacks"}[i]+":")
		}
		said := ""
		for _, entry := range entries {
			// One comment serves a run of entries.
			if entry.Comment != said {
				comment(2, entry.Comment)
			}
			if said = entry.Comment; i == 0 {
				line(entry.Off, 2, "- "+flow(entry.Key))
				continue
			}
			// Entries with the same settings share them, by an anchor.
			twins := where(entries, func(other *Entry) bool {
				return !other.Off && !entry.Off && reflect.DeepEqual(other.Fields, entry.Fields)
			})
			head := flow(entry.Key) + ":"
			if len(twins) > 1 && slices.ContainsFunc(entry.Fields, func(field Field) bool { return !field.Off }) {
				anchor := fmt.Sprintf("same-%d-%d", i, slices.Index(entries, twins[0]))
				if twins[0] != entry {
					line(false, 2, head+" *"+anchor)
					continue
				}
				head += " &" + anchor
			}
			for _, field := range entry.Fields {
				if entry.Off {
					comment(2, field.Comment)
				}
			}
			line(entry.Off, 2, head)
			for _, field := range entry.Fields {
				if text := field.Key + ": " + flow(field.Value); entry.Off {
					line(true, 2, "  "+text)
				} else {
					comment(4, field.Comment)
					line(field.Off, 4, text)
				}
			}
		}
	}
	return out.String()
}

// flow writes a value on one line.
func flow(value any) string {
	var node yaml.Node
	_ = node.Encode(value) // Texts, lists and maps always encode.
	var restyle func(*yaml.Node)
	restyle = func(n *yaml.Node) {
		if n.Kind != yaml.ScalarNode {
			n.Style = yaml.FlowStyle
		} else if n.Style != 0 || strings.ContainsAny(n.Value, "{}[],:?#") {
			n.Style = yaml.DoubleQuotedStyle
		}
		for _, child := range n.Content {
			restyle(child)
		}
	}
	restyle(&node)
	text, _ := yaml.Marshal(&node)
	return strings.TrimSpace(string(text))
}

func (e *Entry) set(key string, value any) {
	if v := reflect.ValueOf(value); v.Kind() == reflect.Bool || v.Len() > 0 {
		e.Fields = append(e.Fields, Field{Key: key, Value: value})
	}
}
