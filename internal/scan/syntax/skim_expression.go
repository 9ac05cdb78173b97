package syntax

import "strings"

// expression leaves the cursor right after the expression's last byte.
func (s *skimmer) expression(space spacing) bool {
	defer func(depth int) { s.depth = depth }(s.depth)
	for {
		if !s.operand(space) {
			return false
		}
		end := s.at
		if s.next(space) == '?' {
			s.at++
			return s.expression(space) && s.expect(space, ":") && s.expression(space)
		}
		if !s.operator() {
			s.at = end
			return true
		}
	}
}

func (s *skimmer) operator() bool {
	switch s.peek() {
	case '+', '-', '*', '%':
		s.at++
		return true
	case '/':
		return !s.sees("/*") && s.take("/")
	case '<', '>':
		s.at++
		s.take("=")
		return true
	case '=', '!', '&', '|':
		return s.take("==") || s.take("!=") || s.take("&&") || s.take("||")
	}
	return false
}

func (s *skimmer) operand(space spacing) bool {
	for c := s.next(space); c == '-' || c == '!'; c = s.next(space) {
		s.at++
		s.depth += 2
	}
	if s.depth += 2; s.depth > skimDepth || !s.term(space) {
		return false
	}
	for ; s.depth <= skimDepth; s.depth++ {
		end := s.at
		switch c := s.next(space); {
		case c == '.' && !s.sees("..."):
			s.at++
			if s.name() == "" {
				return false
			}
		case c == '[':
			s.at++
			if !s.take("*]") && !(s.expression(anyLines) && s.expect(anyLines, "]")) {
				return false
			}
		default:
			s.at = end
			return true
		}
	}
	return false
}

func (s *skimmer) term(space spacing) bool {
	switch c := s.peek(); {
	case isDigit(c):
		s.digits()
		return (!s.take(".") || s.digits()) && !isLetter(s.peek()) && s.peek() != '.'
	case s.take(`"`):
		return s.quoted()
	case s.take("<<"):
		return s.heredoc()
	case s.take("("):
		return s.expression(anyLines) && s.expect(anyLines, ")")
	case s.take("["):
		if s.keyword("for") {
			return s.comprehension("]")
		}
		return s.list("]")
	case s.take("{"):
		if s.keyword("for") {
			return s.comprehension("}")
		}
		return s.object()
	}
	if s.name() == "" {
		return false
	}
	if s.sees("::") {
		return false
	}
	end := s.at
	if s.expect(space, "(") {
		return s.list(")")
	}
	s.at = end
	return true
}

func (s *skimmer) digits() bool {
	start := s.at
	for isDigit(s.peek()) {
		s.at++
	}
	return s.at > start
}

func (s *skimmer) keyword(word string) bool {
	s.next(anyLines)
	start := s.at
	if s.name() == word {
		return true
	}
	s.at = start
	return false
}

// list moves past the rest of a tuple or of a call's arguments.
func (s *skimmer) list(closer string) bool {
	for !s.expect(anyLines, closer) {
		if !s.expression(anyLines) {
			return false
		}
		if closer == ")" && s.expect(anyLines, "...") || !s.expect(anyLines, ",") {
			return s.expect(anyLines, closer)
		}
	}
	return true
}

func (s *skimmer) object() bool {
	for !s.expect(anyLines, "}") {
		if !s.expression(sameLine) || !s.expect(sameLine, "=") && !s.take(":") || !s.expression(sameLine) {
			return false
		}
		if c := s.next(sameLine); !s.take(",") && c != '\n' && c != '}' {
			return false
		}
	}
	return true
}

// comprehension moves past the rest of a for expression.
func (s *skimmer) comprehension(closer string) bool {
	variable := func() bool {
		s.next(anyLines)
		return s.name() != ""
	}
	if !variable() || s.expect(anyLines, ",") && !variable() {
		return false
	}
	if !s.keyword("in") || !s.expression(anyLines) || !s.expect(anyLines, ":") || !s.expression(anyLines) {
		return false
	}
	if closer == "}" {
		if !s.expect(anyLines, "=>") || !s.expression(anyLines) {
			return false
		}
		s.expect(anyLines, "...")
	}
	if s.keyword("if") && !s.expression(anyLines) {
		return false
	}
	return s.expect(anyLines, closer)
}

func (s *skimmer) quoted() bool {
	for s.templateText("\"\\$%\n") {
		if s.take(`"`) {
			return true
		}
		if !s.take(`\`) || s.at == len(s.src) || !strings.Contains(`nrt"\`, s.src[s.at:s.at+1]) {
			return false
		}
		s.at++
	}
	return false
}

func (s *skimmer) heredoc() bool {
	s.take("-")
	marker := s.name()
	for marker != "" && s.take("\n") {
		if end := s.lineEnd(); strings.TrimSpace(s.src[s.at:end]) == marker {
			s.at = end
			return end < len(s.src)
		}
		if !s.templateText("$%\n") {
			return false
		}
	}
	return false
}

// templateText moves past text and interpolations, up to a byte of stops that starts none.
func (s *skimmer) templateText(stops string) bool {
	for {
		length := strings.IndexAny(s.src[s.at:], stops)
		if length < 0 {
			return false
		}
		s.at += length
		switch c := s.peek(); {
		case c != '$' && c != '%':
			return true
		case s.take("${"):
			if !s.expression(anyLines) || !s.expect(anyLines, "}") {
				return false
			}
		case s.take("$${") || s.take("%%{"):
			// Anything but a letter after an escape is left to HCL's parser, because its lexer has special cases there.
			if !isLetter(s.peek()) {
				return false
			}
		default:
			s.at++
			if after := s.peek(); after == '{' || after == '$' || after == '%' || after == '\\' || after == '\n' {
				return false
			}
		}
	}
}
