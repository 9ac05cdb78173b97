package conventions

import (
	"reflect"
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
			line(entry.Off, 2, flow(entry.Key)+":")
			for _, field := range entry.Fields {
				comment(4, field.Comment)
				if text := field.Key + ": " + flow(field.Value); entry.Off {
					line(true, 2, "  "+text)
				} else {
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
