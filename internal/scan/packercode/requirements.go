package packercode

import (
	"regexp"
	"slices"
	"strings"

	"pipeline-gen/internal/scan/eval"
	"pipeline-gen/internal/scan/syntax"
)

// Requirements is what a template needs in order to build.
type Requirements struct {
	// Variables are all that it declares. Unset have neither a usable default nor a value, and Blank have only an empty default.
	Variables, Unset, Blank []string
	Empty                   []EmptyArgument
}

// EmptyArgument is one that a builder requires, and that comes out empty unless one of Env is set.
type EmptyArgument struct {
	Source, Name string
	Env          []string
}

// toFillIn matches a default that a person is meant to replace, such as "subnet-<id>".
var toFillIn = regexp.MustCompile(`(?i)^[\w-]*<[\w -]*>$|^(change|replace)[-_]?me$`)

func (a *analysis) readRequirements() {
	note := func(name string, fallback *syntax.Attr) {
		a.Variables = append(a.Variables, name)
		value := a.env().Attr(fallback)
		switch text, exact := value.Exact(); {
		case a.variables[name] != nil || a.Inputs.MayLackValues():
		case fallback == nil || a.Legacy && value.IsNull() || exact && toFillIn.MatchString(text):
			a.Unset = append(a.Unset, name)
		case exact && text == "":
			a.Blank = append(a.Blank, name)
		}
	}
	a.eachVariable(note)
	if !a.Legacy {
		return
	}
	// A JSON template may use a variable that it does not declare, which is then empty.
	for _, p := range a.parts {
		p.outline.EachAttr(func(attr *syntax.Attr) {
			for _, reference := range attr.References() {
				if name, is := strings.CutPrefix(reference, "var."); is && !slices.Contains(a.Variables, name) {
					if a.Variables = append(a.Variables, name); a.variables[name] == nil && !a.Inputs.MayLackValues() {
						a.Blank = append(a.Blank, name)
					}
				}
			}
		})
	}
}

// noteEmpty records the required arguments of a source that a variable leaves empty.
func (a *analysis) noteEmpty(address string, attr func(string) *syntax.Attr, value func(string) eval.Value, hasFilter bool) {
	for _, name := range []string{"ami_name", "instance_type", "source_ami"} {
		if attr(name) == nil || name == "source_ami" && hasFilter || a.Inputs.MayLackValues() {
			continue
		}
		empty := EmptyArgument{Source: address, Name: name}
		for _, call := range envCall.FindAllStringSubmatch(a.codeBehind(attr(name), map[*syntax.Attr]bool{}), -1) {
			empty.Env = append(empty.Env, call[1]+call[2])
		}
		undeclared := a.Legacy && slices.ContainsFunc(attr(name).References(), func(reference string) bool {
			name, is := strings.CutPrefix(reference, "var.")
			return is && a.variables[name] == nil && a.declaration("variable", "default", "variables", name) == nil
		})
		if texts := value(name).Texts(); slices.Equal(texts, []string{""}) || slices.Equal(texts, []string{eval.Wild}) && (empty.Env != nil || undeclared) {
			a.Empty = append(a.Empty, empty)
		}
	}
}

// Builders names the types of a template's sources. importsAMI says that a post-processor turns what they build into an AMI.
func (t *Template) Builders() (types []string, importsAMI bool) {
	var visit func(*syntax.Body)
	visit = func(body *syntax.Body) {
		for _, b := range body.Blocks {
			importsAMI = importsAMI || b.Label(0) == "amazon-import"
			visit(&b.Body)
		}
	}
	for _, p := range t.parts {
		visit(&p.outline.Body)
		for _, b := range p.outline.Blocks {
			if b.Type == "source" && !slices.Contains(types, b.Label(0)) {
				types = append(types, b.Label(0))
			}
		}
	}
	return types, importsAMI
}

// RequiredVersions returns the template's constraints on Packer's version.
func (t *Template) RequiredVersions() (constraints []string) {
	for _, p := range t.parts {
		for _, b := range p.outline.Blocks {
			if b.Type == "packer" {
				constraints = append(constraints, eval.Constants.Attr(b.Attr("required_version")).Texts()...)
			}
		}
	}
	return constraints
}
