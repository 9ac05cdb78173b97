package report

// Style says whether text may be coloured.
type Style struct {
	Colour bool
}

func (s Style) paint(code, text string) string {
	if !s.Colour {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

func (s Style) bold(text string) string { return s.paint("1", text) }

func (s Style) dim(text string) string { return s.paint("2", text) }

func (s Style) red(text string) string { return s.paint("31", text) }

func (s Style) green(text string) string { return s.paint("32", text) }

func (s Style) yellow(text string) string { return s.paint("33", text) }
