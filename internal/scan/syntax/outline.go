// Package syntax turns Terraform and Packer files, in any of their spellings,
// into one outline of blocks and attributes. Expressions are parsed only when
// asked for, since few of them can name a file.
package syntax

import (
	"strings"
)

// File is the outline of one file.
type File struct {
	Body
	// Problem is set when the file does not parse. Body may then lack any part of it.
	Problem *Problem
}

// Problem is a file's first syntax error.
type Problem struct {
	Line int
	Text string
	// Encrypted marks a file that git-crypt has encrypted.
	Encrypted bool
	// LosesPaths says that text which the outline lacks could lead out of the file's directory.
	LosesPaths bool
}

// Body is the content of a file or block, in the order written.
type Body struct {
	Attrs  []*Attr
	Blocks []*Block
}

// Block is `type "label" { ... }`.
type Block struct {
	Type   string
	Labels []string
	Line   int
	Body
}

// Attr is `name = expression`. It is not safe for concurrent use.
type Attr struct {
	Name string
	Line int
	// Source holds every name and literal of the expression, for cheap searches.
	Source string

	expr *Expr
	// build makes expr when Source is not in HCL's native syntax.
	build func() Expr
}

// Attr returns the named attribute, or nil.
func (b *Body) Attr(name string) *Attr {
	for _, attr := range b.Attrs {
		if attr.Name == name {
			return attr
		}
	}
	return nil
}

// Block returns the first block of a type, or nil.
func (b *Body) Block(blockType string) *Block {
	for _, block := range b.Blocks {
		if block.Type == blockType {
			return block
		}
	}
	return nil
}

// EachAttr calls visit for every attribute, at any depth.
func (b *Body) EachAttr(visit func(*Attr)) {
	for _, attr := range b.Attrs {
		visit(attr)
	}
	for _, block := range b.Blocks {
		block.EachAttr(visit)
	}
}

// Label returns the label at index, or "".
func (b *Block) Label(index int) string {
	if index >= len(b.Labels) {
		return ""
	}
	return b.Labels[index]
}

// Literal returns the attribute's value if it is a quoted string with nothing to work out.
func (a *Attr) Literal() (string, bool) {
	if a.build != nil || len(a.Source) < 2 || a.Source[0] != '"' || a.Source[len(a.Source)-1] != '"' {
		return "", false
	}
	text := a.Source[1 : len(a.Source)-1]
	return text, !strings.ContainsAny(text, `"\$%`)
}

// Expr returns the attribute's expression, with the file's line numbers.
func (a *Attr) Expr() *Expr {
	switch {
	case a.expr != nil:
	case a.build != nil:
		a.expr = new(a.build())
	default:
		s := skimmer{src: a.Source, newlines: a.Line - 1, builds: true}
		a.expr = new(s.build())
	}
	return a.expr
}

// References returns what the expression refers to, as "var.name" or "data.type.name".
func (a *Attr) References() []string { return a.Expr().references(nil, []string{SplatItem}) }
