package syntax

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// skimDepth is where the skimmer gives up, well short of MaxNesting.
const skimDepth = 200

// skim outlines src many times faster than HCL's parser, by building no
// expressions. It accepts only everyday syntax that is certainly valid, and
// leaves the rest to that parser. A property test holds the two together.
func skim(src string) (Body, bool) {
	if !isSkimmable(src) {
		return Body{}, false
	}
	s := skimmer{src: src}
	var body Body
	ok := s.body(&body) && s.at == len(src)
	return body, ok
}

// build returns the expression that is the whole source, which skim has accepted before.
func (s *skimmer) build() Expr {
	s.built = make([]Expr, 0, 4)
	// The expression's end is known, so no line break can be one.
	if !s.expression(anyLines) {
		return Expr{}
	}
	return s.built[0]
}

// skimTemplate builds a template, unless that must be left to HCL's parser.
func skimTemplate(src string, line int) (Expr, bool) {
	s := skimmer{src: src, newlines: line - 1, builds: true}
	if !isSkimmable(src) || strings.HasPrefix(src, "\ufeff") || !s.bareTemplate() {
		return Expr{}, false
	}
	return s.built[0], true
}

func isSkimmable(src string) bool { return utf8.ValidString(src) && !strings.Contains(src, "\r") }

// skimmer is a cursor. Its methods report whether they could move past what they are named for.
type skimmer struct {
	src   string
	at    int
	depth int

	newlines, countedTo int

	// builds says that expressions are built. built is a stack of those that have no parent yet.
	builds bool
	built  []Expr
	// postpones says that the lists and objects within others are left Unbuilt.
	postpones bool
}

func (s *skimmer) line() int {
	if s.at < s.countedTo {
		s.newlines -= strings.Count(s.src[s.at:s.countedTo], "\n")
	} else {
		s.newlines += strings.Count(s.src[s.countedTo:s.at], "\n")
	}
	s.countedTo = s.at
	return s.newlines + 1
}

// peek returns the next byte, or 0 at the end.
func (s *skimmer) peek() byte {
	if s.at < len(s.src) {
		return s.src[s.at]
	}
	return 0
}

func (s *skimmer) sees(text string) bool { return strings.HasPrefix(s.src[s.at:], text) }

func (s *skimmer) take(text string) bool {
	if !s.sees(text) {
		return false
	}
	s.at += len(text)
	return true
}

// spacing says whether newlines count as space, as they do inside brackets.
type spacing bool

const (
	sameLine spacing = false
	anyLines spacing = true
)

// next skips space and comments, and returns the byte after them.
func (s *skimmer) next(space spacing) byte {
	for {
		switch c := s.peek(); {
		case c == ' ' || c == '\t' || c == '\n' && space == anyLines:
			s.at++
		case c == '#' || c == '/' && s.sees("//"):
			s.at = s.lineEnd()
		case c == '/' && s.sees("/*"):
			length := strings.Index(s.src[s.at+2:], "*/")
			if length < 0 {
				return '/'
			}
			s.at += length + len("/**/")
		default:
			return c
		}
	}
}

func (s *skimmer) lineEnd() int {
	if length := strings.IndexByte(s.src[s.at:], '\n'); length >= 0 {
		return s.at + length
	}
	return len(s.src)
}

// expect moves past text, after any space.
func (s *skimmer) expect(space spacing, text string) bool {
	s.next(space)
	return s.take(text)
}

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' || c == '_' }
func isDigit(c byte) bool  { return c >= '0' && c <= '9' }

// name moves past an identifier and returns it, or "".
func (s *skimmer) name() string {
	start := s.at
	if isLetter(s.peek()) {
		for c := s.peek(); isLetter(c) || isDigit(c) || c == '-'; c = s.peek() {
			s.at++
		}
	}
	return s.src[start:s.at]
}

func (s *skimmer) body(body *Body) bool {
	if s.depth++; s.depth > skimDepth {
		return false
	}
	for s.next(anyLines) != '}' && s.at < len(s.src) {
		line, name := s.line(), s.name()
		if name == "" {
			return false
		}
		if s.expect(sameLine, "=") {
			if !s.attribute(body, name, line) {
				return false
			}
		} else if !s.block(body, name, line) {
			return false
		}
		if s.next(sameLine) != '\n' && s.at < len(s.src) {
			return false
		}
	}
	s.depth--
	return !repeatsName(body.Attrs)
}

func repeatsName(attrs []*Attr) bool {
	names := make([]string, 0, 32)
	for _, attr := range attrs {
		names = append(names, attr.Name)
	}
	slices.Sort(names)
	return len(slices.Compact(names)) < len(attrs)
}

func (s *skimmer) attribute(body *Body, name string, line int) bool {
	s.next(sameLine)
	start := s.at
	if s.line() != line || !s.expression(sameLine) {
		return false
	}
	body.Attrs = append(body.Attrs, &Attr{Name: name, Line: line, Source: s.src[start:s.at]})
	return true
}

func (s *skimmer) block(parent *Body, blockType string, line int) bool {
	block := &Block{Type: blockType, Line: line}
	parent.Blocks = append(parent.Blocks, block)
	if !s.labels(block) {
		return false
	}
	switch s.next(sameLine) {
	case '\n':
		return s.body(&block.Body) && s.take("}")
	case '}':
		return s.take("}")
	}
	line, name := s.line(), s.name()
	return name != "" && s.expect(sameLine, "=") && s.attribute(&block.Body, name, line) && s.expect(sameLine, "}")
}

// labels moves past a block's labels and its opening brace.
func (s *skimmer) labels(block *Block) bool {
	for !s.expect(sameLine, "{") {
		label, ok := s.label()
		if !ok {
			return false
		}
		block.Labels = append(block.Labels, label)
	}
	return true
}

// label moves past an identifier, or a quoted string that holds no escape.
func (s *skimmer) label() (string, bool) {
	if !s.take(`"`) {
		name := s.name()
		return name, name != ""
	}
	length := strings.IndexAny(s.src[s.at:], "\"\\$%\n")
	if length < 0 {
		return "", false
	}
	label := s.src[s.at : s.at+length]
	s.at += length
	return label, s.take(`"`)
}
