package packercode

import (
	"strings"

	"pipeline-gen/internal/scan/eval"
	"pipeline-gen/internal/scan/inputs"
	"pipeline-gen/internal/scan/syntax"
)

func (a *analysis) env() eval.Env { return eval.NewEnv(a, &a.Inputs.Budget) }

func (a *analysis) Absolute(text string) string { return inputs.Absolute(a.Workdir, text) }

// Fileset starts from the template's directory, as Packer's file functions do.
func (a *analysis) Fileset(from, pattern string) []string {
	return a.Inputs.Fileset(a.Dir, from, pattern)
}

func (a *analysis) Lookup(names []string) (eval.Value, int) {
	if len(names) < 2 {
		return eval.Unknown, len(names)
	}
	switch reference := names[0] + "." + names[1]; {
	case reference == "path.root":
		return eval.Text(inputs.Absolute(a.Dir, ".")), 2
	case reference == "path.cwd":
		return eval.Text(a.Absolute(".")), 2
	case a.starts != nil && names[0] == "data" && len(names) > 3:
		return eval.Text(dataMark + strings.Join(names[1:4], ".")), 4
	case reference == "source.name" && a.closer != nil && len(a.closer.sourceNames) > 0:
		return eval.Text(a.closer.sourceNames...), 2
	case names[0] == "var":
		return a.memo.Get(reference, func() eval.Value { return a.variable(names[1]) }), 2
	case names[0] == "local":
		return a.memo.Get(reference, func() eval.Value { return a.local(names[1]) }), 2
	}
	return eval.Unknown, len(names)
}

func (a *analysis) variable(name string) eval.Value {
	value := a.configured(name)
	if a.given[name] || a.Legacy {
		return value
	}
	var options []eval.Value
	for _, text := range a.fromAgent(variablePrefix + name) {
		options = append(options, inputs.ValueOf(a.env(), text))
	}
	if len(options) == 0 {
		return value
	}
	// The first reading has covered the configured value.
	return eval.Union(options...)
}

// configured returns the value that a variable has by the code and the settings.
func (a *analysis) configured(name string) eval.Value {
	if given, found := a.variables[name]; found {
		return given(a.env())
	}
	fallback := a.declaration("variable", "default", "variables", name)
	// In a JSON template, a null default marks a variable that must be given.
	if value := a.env().Attr(fallback); fallback != nil && (!a.Legacy || !value.IsNull()) {
		return value
	}
	return a.unset()
}

func (a *analysis) local(name string) eval.Value {
	if attr := a.declaration("local", "expression", "locals", name); attr != nil {
		return a.env().Attr(attr)
	}
	return eval.Unknown
}

// declaration finds a name that has a block of its own, or is an attribute of a block of many.
func (a *analysis) declaration(single, valueName, many, name string) (attr *syntax.Attr) {
	a.blocks(single, func(b *syntax.Block) {
		if b.Label(0) == name {
			attr = b.Attr(valueName)
		}
	})
	a.blocks(many, func(b *syntax.Block) {
		if found := b.Attr(name); found != nil {
			attr = found
		}
	})
	return attr
}

func (a *analysis) Overflowed() { a.Inputs.NoteOverflow() }
