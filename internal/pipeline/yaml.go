package pipeline

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// leading are the attributes that a reader looks for first; the rest follow by name.
var leading = []string{"label", "block", "key", "depends_on", "command", "plugins", "prompt"}

// YAML renders steps for `pipeline upload --no-interpolation`.
func YAML(steps []Step) ([]byte, error) {
	return render(steps, func(text string) string { return text })
}

// EscapedYAML renders steps for a plain `pipeline upload`, which turns each $$ back into $.
func EscapedYAML(steps []Step) ([]byte, error) {
	return render(steps, escapeDollars.Replace)
}

// The agent reads \\ as a pair and \$ as an escape, so a lone backslash before a
// dollar can only come from the default of a variable that is not set.
var escapeDollars = strings.NewReplacer(`\\`, `\\`, `\$`, `${PIPELINE_GEN_BACKSLASH-\}$$`, `$`, `$$`)

// render encodes each step alone, since an encoder keeps every event of its document in memory.
func render(steps []Step, escape func(string) string) ([]byte, error) {
	if len(steps) == 0 {
		return []byte("steps: []\n"), nil
	}
	out := []byte("steps:\n")
	for _, step := range steps {
		var item bytes.Buffer
		encoder := yaml.NewEncoder(&item)
		encoder.SetIndent(2)
		err := encoder.Encode(toNode([]any{map[string]any(step)}, escape))
		if err := errors.Join(err, encoder.Close()); err != nil {
			return nil, fmt.Errorf("writing the pipeline: %w", err)
		}
		for line := range bytes.Lines(item.Bytes()) {
			out = append(append(out, "  "...), line...)
		}
	}
	return out, nil
}

func toNode(value any, escape func(string) string) *yaml.Node {
	switch value := value.(type) {
	case map[string]any:
		node := &yaml.Node{Kind: yaml.MappingNode}
		for _, name := range slices.SortedFunc(maps.Keys(value), byProminence) {
			node.Content = append(node.Content, text(escape(name)), toNode(value[name], escape))
		}
		return node
	case []any:
		node := &yaml.Node{Kind: yaml.SequenceNode}
		for _, element := range value {
			node.Content = append(node.Content, toNode(element, escape))
		}
		return node
	case string:
		return text(escape(value))
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	case bool, int, int64, uint64, json.Number:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(value)}
	case float64:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.FormatFloat(value, 'f', -1, 64)}
	}
	return text(escape(fmt.Sprint(value)))
}

// text quotes all but the plainest words, so that no YAML dialect reads one as anything else.
func text(value string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.ToValidUTF8(value, "\uFFFD")}
	if !plain.MatchString(value) || slices.Contains(yaml11Booleans, strings.ToLower(value)) {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

var (
	plain          = regexp.MustCompile(`^[A-Za-z]([\w./ -]*[\w./])?$`)
	yaml11Booleans = []string{"y", "n", "yes", "no", "on", "off"}
)

func byProminence(a, b string) int {
	rank := func(name string) uint { return uint(slices.Index(leading, name)) } // absent is the largest
	return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a, b))
}
