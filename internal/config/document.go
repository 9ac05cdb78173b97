package config

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"pipeline-gen/internal/textfile"
)

const (
	maxDepth = 50
	// maxExpanded bounds the bytes that aliases and `each` may expand a file to.
	maxExpanded = 64 << 20
	nodeSize    = 128
)

// node is a YAML value whose aliases and merge keys are resolved.
type node struct {
	kind  yaml.Kind
	line  int
	tag   string
	text  string
	items []*node
	pairs []pair
}

type pair struct {
	key   string
	line  int
	value *node
}

func (n *node) isNull() bool { return n.kind == yaml.ScalarNode && n.tag == "!!null" }

var syntaxError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)$`)

// document parses a file. It returns nil for one that is empty or unreadable.
func (r *reader) document(content []byte) *node {
	text, badLine := textfile.Decode(string(content))
	if badLine > 0 {
		r.fail(badLine, "", textfile.BadEncoding)
		return nil
	}
	var root *node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return root
		} else if err != nil {
			r.failSyntax(err, text)
			return nil
		}
		next := r.resolve(document.Content[0], 0)
		switch {
		case next == nil:
			return nil
		case next.isNull():
		case root != nil:
			r.fail(document.Line, "", "a second YAML document starts here. Remove the `---` and merge the two")
		default:
			root = next
		}
	}
}

func (r *reader) failSyntax(err error, text string) {
	line, message := 0, err.Error()
	if match := syntaxError.FindStringSubmatch(message); match != nil {
		line, _ = strconv.Atoi(match[1])
		message = match[2]
	}
	advice := "Check the indentation, and put quotes around text that starts with one of * ! { [ & @ or holds ? or \": \""
	switch {
	case strings.Contains(text, "\n\t"):
		advice = "Indent with spaces, not tabs"
	case strings.HasPrefix(strings.TrimSpace(text), "```"):
		advice = "Remove the ``` lines around it"
	case strings.ContainsRune(text, '\u00a0'):
		before, _, _ := strings.Cut(text, "\u00a0")
		advice = fmt.Sprintf("Line %d has a no-break space, as text from a web page may: type a plain one", strings.Count(before, "\n")+1)
	}
	r.fail(line, "", "not valid YAML: %s. %s", message, advice)
}

// spend counts one more value toward maxExpanded, and reports whether it fits.
func (r *reader) spend(line int, text string) bool {
	if r.spent > maxExpanded {
		return false
	}
	r.spent += nodeSize + len(text)
	if r.spent > maxExpanded {
		r.fail(line, "", "aliases and `each` expand the file to more than %d MiB. Share settings with a glob entry instead",
			maxExpanded>>20)
	}
	return r.spent <= maxExpanded
}

// resolve copies source without aliases. It returns nil past a limit.
func (r *reader) resolve(source *yaml.Node, depth int) *node {
	if depth > maxDepth {
		r.fail(source.Line, "", "values nest more than %d deep. Check for an alias inside its own anchor", maxDepth)
		return nil
	}
	if !r.spend(source.Line, source.Value) {
		return nil
	}
	if source.Kind == yaml.AliasNode {
		return r.resolve(source.Alias, depth+1)
	}
	n := &node{kind: source.Kind, line: source.Line, tag: source.ShortTag(), text: source.Value}
	if !strings.HasPrefix(n.tag, "!!") {
		r.fail(n.line, "", "YAML reads %s as a tag. Put it in quotes: %q", n.tag, n.tag)
	}
	children := make([]*node, len(source.Content))
	for i, child := range source.Content {
		children[i] = r.resolve(child, depth+1)
		if children[i] == nil {
			return nil
		}
	}
	if n.kind == yaml.MappingNode {
		n.pairs = r.pairUp(children)
	} else {
		n.items = children
	}
	return n
}

// pairUp turns alternating keys and values into pairs. As YAML has it, a
// mapping's own keys beat merged ones, and an earlier merge beats a later one.
func (r *reader) pairUp(children []*node) []pair {
	var own, merged []pair
	seen := map[string]int{}
	for i := 0; i+1 < len(children); i += 2 {
		key, value := children[i], children[i+1]
		switch first, repeated := seen[key.text]; {
		case key.kind != yaml.ScalarNode:
			r.fail(key.line, "", "a key must be text. Put it in quotes")
		case key.tag == "!!merge":
			for _, source := range asList(value) {
				if source.kind != yaml.MappingNode {
					r.fail(key.line, "", "`<<` takes a mapping or a list of mappings, such as `<<: *defaults`")
				}
				merged = append(merged, source.pairs...)
			}
		case repeated:
			r.fail(key.line, "", "%q is already set on line %d. Keep one", key.text, first)
		default:
			seen[key.text] = key.line
			own = append(own, pair{key.text, key.line, value})
		}
	}
	var inherited []pair
	for _, p := range merged {
		if _, set := seen[p.key]; !set {
			seen[p.key] = p.line
			inherited = append(inherited, p)
		}
	}
	return append(inherited, own...)
}

// asList lets one value stand where a list is expected.
func asList(n *node) []*node {
	switch {
	case n.kind == yaml.SequenceNode:
		return n.items
	case n.isNull():
		return nil
	}
	return []*node{n}
}
