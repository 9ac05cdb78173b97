package packercode

import (
	"regexp"
	"slices"
	"strings"

	"pipeline-gen/internal/scan/eval"
	"pipeline-gen/internal/scan/syntax"
)

var (
	random = regexp.MustCompile(`\buuid(v4)?\s*(\(|[|}])`)
	clock  = regexp.MustCompile(`\btimestamp\s*(\(|[|}])|\bisotime\b|\b(legacy_isotime|(legacy_)?strftime)\b`)
	// coarsened matches the functions that may cut the seconds off a time. seconds matches the time formats that keep them.
	coarsened = regexp.MustCompile("\\b(formatdate|substr|split|regex)\\s*\\(|(isotime|strftime)\\s*\\(?\\s*\\\\?[\"`][^\"`]")
	seconds   = regexp.MustCompile("formatdate\\s*\\(\\s*\"[^\"]*ss|isotime\\s*\\(?\\s*\\\\?[\"`][^\"`]*04.?05|%[STs]")
)

func mayBeTrue(value eval.Value) bool {
	return slices.ContainsFunc(value.Texts(), func(text string) bool { return text != "false" && text != "0" && text != "" })
}

// isUnique reports whether an AMI name is another on every run: it is random, or has the time to the second.
// Evaluation cannot tell, since it gives a date, a time and an unknown variable much the same wildcard.
func (a *analysis) isUnique(name *syntax.Attr) bool {
	code := a.codeBehind(name, map[*syntax.Attr]bool{})
	return random.MatchString(code) || clock.MatchString(code) && (!coarsened.MatchString(code) || seconds.MatchString(code))
}

// codeBehind returns the source of an attribute, and of the locals and defaults that it refers to.
func (a *analysis) codeBehind(attr *syntax.Attr, seen map[*syntax.Attr]bool) string {
	if attr == nil || seen[attr] {
		return ""
	}
	seen[attr] = true
	code := attr.Source
	for _, reference := range attr.References() {
		switch kind, name, _ := strings.Cut(reference, "."); {
		case kind == "local":
			code += "\n" + a.codeBehind(a.declaration("local", "expression", "locals", name), seen)
		case kind == "var" && a.variables[name] == nil:
			code += "\n" + a.codeBehind(a.declaration("variable", "default", "variables", name), seen)
		}
	}
	return code
}

func (a *analysis) fileOf(wanted *syntax.Attr) (file string) {
	for _, p := range a.parts {
		p.outline.EachAttr(func(attr *syntax.Attr) {
			if attr == wanted {
				file = p.Path
			}
		})
	}
	return file
}
