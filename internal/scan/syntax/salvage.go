package syntax

import (
	"regexp"
	"slices"
	"strings"
)

// Stray names the attributes made of what a broken line still shows.
const Stray = "?"

var (
	// strayStart finds the calls of file functions, and strings.
	strayStart     = regexp.MustCompile(`\b(template)?file\w*\s*\(|"`)
	topLevelBlocks = []string{"resource", "data", "module", "variable", "output", "locals", "terraform", "provider", "build"}
)

// salvage reads what it can of a file that does not parse, such as one for
// Terraform 0.11 or one left half merged. Braces cannot be trusted there, so
// indentation helps to tell where a block ends.
func salvage(src string) Body {
	r := salvager{skimmer: skimmer{src: src, lenient: true}}
	for r.next(anyLines); r.at < len(src); r.next(anyLines) {
		start := r.at
		if r.depth = 0; !r.item() {
			r.at = start
			r.brokenLine()
		}
	}
	return r.file
}

type salvager struct {
	skimmer
	file Body
	open []openBlock
}

type openBlock struct {
	*Block
	indent int
}

func (r *salvager) current() *Body {
	if len(r.open) == 0 {
		return &r.file
	}
	return &r.open[len(r.open)-1].Body
}

func (r *salvager) indent() int {
	line := r.src[strings.LastIndexByte(r.src[:r.at], '\n')+1 : r.at]
	return len(line) - len(strings.TrimLeft(line, " \t"))
}

func (r *salvager) item() bool {
	line, indent := r.line(), r.indent()
	if r.take(",") {
		return true
	}
	if r.take("}") {
		if last := len(r.open) - 1; last >= 0 && indent <= r.open[last].indent {
			r.open = r.open[:last]
		}
		return true
	}
	name, ok := r.label()
	if !ok {
		return false
	}
	if r.expect(sameLine, "=") {
		if r.expect(sameLine, "{") {
			// Terraform 0.11 took `locals = {` for a block.
			if len(r.open) == 0 && slices.Contains(topLevelBlocks, name) {
				r.begin(&Block{Type: name, Line: line}, indent)
				return true
			}
			r.at--
		}
		return r.attribute(r.holder(name, line), name, line)
	}
	block := &Block{Type: name, Line: line}
	if !r.labels(block) || len(r.open) > skimDepth {
		return false
	}
	r.begin(block, indent)
	return true
}

// holder returns the body for an attribute. A source whose block's first line was broken still calls a module.
func (r *salvager) holder(attribute string, line int) *Body {
	if len(r.open) == 0 && attribute == "source" {
		r.begin(&Block{Type: "module", Labels: []string{Stray}, Line: line}, 0)
	}
	return r.current()
}

func (r *salvager) begin(block *Block, indent int) {
	if slices.Contains(topLevelBlocks, block.Type) && (indent == 0 || block.Type == "module") || block.Type == "source" && indent == 0 {
		r.open = nil
	}
	parent := r.current()
	parent.Blocks = append(parent.Blocks, block)
	r.open = append(r.open, openBlock{block, indent})
}

// brokenLine keeps the line's strings and file calls, and moves past it.
func (r *salvager) brokenLine() {
	line, end := r.line(), r.lineEnd()
	text := r.src[r.at:end]
	if len(r.open) == 0 {
		r.begin(&Block{Type: Stray, Line: line}, 0)
		defer func() { r.open = nil }()
	}
	body := r.current()
	name := Stray
	if attribute, _, found := strings.Cut(text, "="); found && strings.TrimSpace(attribute) == "source" {
		name = "source"
	}
	// Early Terraform escaped the quotes inside an interpolation. A call may go on past its line.
	text = strings.ReplaceAll(text, `\"`, `"`)
	rest := text + r.src[end:min(end+4096, len(r.src))]
	for _, match := range strayStart.FindAllStringIndex(text, 64) {
		piece := skimmer{src: rest[match[0]:], lenient: true}
		isCall := piece.peek() != '"'
		switch {
		case piece.term(sameLine):
			body.Attrs = append(body.Attrs, &Attr{Name: name, Line: line, Source: piece.src[:piece.at]})
		case isCall:
			// Keep the path even if the call never closes.
			piece = skimmer{src: rest[match[1]:], lenient: true}
			argument := "unreadable"
			if piece.expression(sameLine) {
				argument = piece.src[:piece.at]
			}
			body.Attrs = append(body.Attrs, &Attr{Name: Stray, Line: line, Source: text[match[0]:match[1]] + argument + ")"})
		case name == "source":
			path := strings.TrimSpace(text[match[1]:])
			body.Attrs = append(body.Attrs, &Attr{Name: name, Line: line, Source: `"` + path + `"`})
		}
		name = Stray
	}
	r.at = end
}
