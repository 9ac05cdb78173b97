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
	case names[0] == "var":
		return a.memo.Get(reference, func() eval.Value { return a.variable(names[1]) }), 2
	case names[0] == "local":
		return a.memo.Get(reference, func() eval.Value { return a.declared("local", "expression", "locals", names[1]) }), 2
	}
	return eval.Unknown, len(names)
}

func (a *analysis) variable(name string) eval.Value {
	if given, found := a.variables[name]; found {
		return given(a.env())
	}
	value := a.declared("variable", "default", "variables", name)
	if a.Legacy && value.IsNull() {
		// A null default counts as unknown, because it marks a variable that must be given.
		return eval.Unknown
	}
	return value
}

// declared evaluates a name that has a block of its own, or is an attribute of a block of many.
func (a *analysis) declared(single, valueName, many, name string) eval.Value {
	if attr := a.declaration(single, valueName, many, name); attr != nil {
		return a.env().Attr(attr)
	}
	return eval.Unknown
}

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
