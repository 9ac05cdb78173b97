package syntax

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// node is a JSON value that remembers its line, and keeps repeated keys.
type node struct {
	line int
	// kind is '{', '[', '"', 'n' for null, or 0 for a number or boolean.
	kind byte
	// key is the node's name in the object that holds it.
	key      string
	text     string
	children []*node
}

func (n *node) child(key string) *node {
	for _, child := range n.children {
		if child.key == key {
			return child
		}
	}
	return &node{kind: 'n'}
}

// decodeJSON returns as much as precedes any syntax error.
// It takes the results of decode.
func decodeJSON(src string, badEncoding *Problem) (*node, *Problem, error) {
	d := jsonDecoder{Decoder: json.NewDecoder(strings.NewReader(src)), cursor: skimmer{src: src}}
	d.UseNumber()
	root := &node{}
	err := d.decode(root, 0)
	if err == nil {
		if _, err = d.Token(); errors.Is(err, io.EOF) {
			return root, nil, nil
		}
		err = errors.New("text follows the value")
	}
	if errors.Is(err, ErrTooDeep) {
		return nil, nil, err
	}
	return root, cmp.Or(badEncoding, &Problem{Line: d.line(), Text: "invalid JSON: " + err.Error(), LosesPaths: true}), nil
}

type jsonDecoder struct {
	*json.Decoder
	cursor skimmer
}

func (d *jsonDecoder) line() int {
	d.cursor.at = int(d.InputOffset())
	return d.cursor.line()
}

func (d *jsonDecoder) decode(n *node, depth int) error {
	if depth > MaxNesting {
		return ErrTooDeep
	}
	token, err := d.Token()
	if err != nil {
		return err
	}
	n.line = d.line()
	switch token := token.(type) {
	case json.Delim:
		n.kind = byte(token)
		return d.decodeChildren(n, depth)
	case string:
		n.kind, n.text = '"', token
	case nil:
		n.kind = 'n'
	default:
		n.text = fmt.Sprint(token)
	}
	return nil
}

func (d *jsonDecoder) decodeChildren(n *node, depth int) error {
	for d.More() {
		child := &node{}
		if n.kind == '{' {
			key, err := d.Token()
			if err != nil {
				return err
			}
			child.key, _ = key.(string)
		}
		n.children = append(n.children, child)
		if err := d.decode(child, depth+1); err != nil {
			return err
		}
	}
	_, err := d.Token()
	return err
}

// templater makes an expression of a JSON string.
type templater func(text string, line int) Expr

func (n *node) attr(template templater) *Attr {
	var source strings.Builder
	n.writeText(&source)
	return &Attr{Name: n.key, Line: n.line, Source: source.String(), build: func() Expr { return n.expr(template) }}
}

func (n *node) writeText(to *strings.Builder) {
	to.WriteString(n.text + " ")
	for _, child := range n.children {
		to.WriteString(child.key + " ")
		child.writeText(to)
	}
}

func (n *node) expr(template templater) Expr {
	switch n.kind {
	case '{':
		object := Expr{Kind: Object, Args: make([]Expr, 0, 2*len(n.children))}
		for _, child := range n.children {
			object.Args = append(object.Args, template(child.key, child.line), child.expr(template))
		}
		return object
	case '[':
		tuple := Expr{Kind: Tuple, Args: make([]Expr, 0, len(n.children))}
		for _, child := range n.children {
			tuple.Args = append(tuple.Args, child.expr(template))
		}
		return tuple
	case '"':
		return template(n.text, n.line)
	case 'n':
		return Expr{Kind: Null}
	}
	return literal(n.text)
}

func plainText(text string, _ int) Expr { return literal(cty.NormalizeString(text)) }
