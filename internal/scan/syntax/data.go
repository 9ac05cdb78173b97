package syntax

import (
	"encoding/json"
	"iter"
	"strings"
	"unicode/utf8"
)

// largeData is the size, in bytes, from which a variable's value is built one level at a time, so
// that its whole expression is never in memory beside what is made of it.
const largeData = 64 << 10

// Data is like Expr for an attribute that is evaluated once, such as a variable file's. The result
// is not kept, and parts of it may be Unbuilt.
func (a *Attr) Data() *Expr {
	switch {
	case a.expr != nil:
		return a.expr
	case a.build != nil:
		return new(a.build())
	}
	return (&Expr{Kind: Unbuilt, Text: a.Source}).Build()
}

// Build returns what an Unbuilt or UnbuiltJSON expression stands for. Parts of that may be unbuilt in turn.
func (x *Expr) Build() *Expr {
	if x.Kind == Unbuilt {
		s := skimmer{src: x.Text, builds: true, postpones: len(x.Text) >= largeData}
		return new(s.build())
	}
	built := &Expr{Kind: Tuple}
	if x.Text[0] == '{' {
		built.Kind = Object
	}
	count := 0
	for range jsonMembers(x.Text) {
		count++
	}
	built.Args = make([]Expr, 0, count)
	for _, member := range jsonMembers(x.Text) {
		built.Args = append(built.Args, fromJSON(member))
	}
	return built
}

// element moves past an item of a list, or a value in an object.
func (s *skimmer) element(space spacing) bool {
	c := s.next(space)
	if !s.postpones || !s.builds || c != '{' && c != '[' {
		return s.expression(space)
	}
	start := s.at
	s.builds = false
	ok := s.expression(space)
	s.builds = true
	s.push(Expr{Kind: Unbuilt, Text: s.src[start:s.at]})
	return ok
}

// largeJSONVariables outlines a large, valid JSON object without decoding it. It returns nil for anything else.
func largeJSONVariables(src string) *File {
	if len(src) < largeData || !strings.HasPrefix(src, "{") || !json.Valid([]byte(src)) {
		return nil
	}
	if _, depth := jsonValueLength(src); depth >= MaxNesting {
		return nil
	}
	file, cursor := &File{}, skimmer{src: src}
	var attr *Attr
	for at, member := range jsonMembers(src) {
		if attr == nil {
			attr = &Attr{Name: fromJSON(member).Text}
			continue
		}
		cursor.at = at
		attr.Line, attr.Source, attr.build = cursor.line(), member, func() Expr { return fromJSON(member) }
		file.Attrs, attr = append(file.Attrs, attr), nil
	}
	return file
}

// fromJSON converts a JSON text, which must be valid, to an expression.
func fromJSON(src string) Expr {
	switch src[0] {
	case '{', '[':
		return Expr{Kind: UnbuiltJSON, Text: src}
	case 'n':
		return Expr{Kind: Null}
	case '"':
		if !strings.Contains(src, `\`) && utf8.ValidString(src) {
			return plainText(src[1:len(src)-1], 0)
		}
		var text string
		_ = json.Unmarshal([]byte(src), &text) // It is valid.
		return plainText(text, 0)
	}
	return literal(src)
}

// jsonMembers yields the items of a valid array, or an object's keys and values in turn, with their offsets.
func jsonMembers(src string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for at := 1; src[at] != '}' && src[at] != ']'; {
			if isJSONSeparator(src[at]) {
				at++
				continue
			}
			length, _ := jsonValueLength(src[at:])
			if !yield(at, src[at:at+length]) {
				return
			}
			at += length
		}
	}
}

func isJSONSeparator(c byte) bool { return c <= ' ' || c == ',' || c == ':' }

// jsonValueLength measures the value that starts src, which is part of valid JSON, and how deep it is nested.
func jsonValueLength(src string) (length, deepest int) {
	for at, depth := 0, 0; at < len(src); at++ {
		switch c := src[at]; {
		case depth == 0 && (isJSONSeparator(c) || c == '}' || c == ']'):
			return at, deepest
		case c == '{' || c == '[':
			depth++
			deepest = max(deepest, depth)
		case c == '}' || c == ']':
			depth--
		case c == '"':
			for at++; src[at] != '"'; at++ {
				if src[at] == '\\' {
					at++
				}
			}
		}
	}
	return len(src), deepest
}
