package conventions

import (
	"slices"
	"strings"

	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/scan"
	"pipeline-gen/internal/setup/calls"
)

// planImage gives an image for each set of variables that the team builds a template with. It has none where the calls do not say.
func (s *survey) planImage(image scan.InventoryImage, dir string) plan {
	p, item := plan{dir: dir}, "image "+image.Name
	all := s.imageVariants(image)
	var variants []variant
	var steps []calls.Step
	var needed []string
	for _, v := range all {
		steps, needed = append(steps, v.call.Before...), append(needed, v.varFiles...)
		// A call that leaves values open is the general form of the same call with them, and one that cannot build is no image.
		isOpen, isShort := len(v.unknown) > 0 || v.lacks != "", len(v.unset(s, image)) > 0
		isFuller := func(other variant) bool {
			return other.lacks == "" && other.covers(v) && !v.covers(other) && (isShort || isOpen && other.call.Place == v.call.Place)
		}
		switch {
		case slices.ContainsFunc(all, isFuller):
		case v.lacks != "":
			s.differs(v.call.Place, item, "%s", v.lacks)
		case !slices.ContainsFunc(variants, func(other variant) bool { return other.covers(v) && v.covers(other) }):
			variants = append(variants, v)
			s.listRest(v, item)
		}
	}
	usesAnsible := slices.ContainsFunc(image.Inputs, func(input graph.Input) bool { return strings.HasPrefix(input.Why, "ansible ") })
	p.extras = s.setup(item, steps, func(step calls.Step) bool {
		return s.prepares(step, slices.Concat(needed, image.Missing)) || usesAnsible && strings.HasPrefix(step.Command, "ansible-galaxy")
	})
	if len(variants) == 0 {
		return p
	}
	first := variants[0].call
	if dir := s.fromTop(first.Dir); len(image.Missing) > 0 && calls.Known(dir) && dir != image.Workdir && !first.Prose {
		p.extras = append(p.extras, Field{Key: "workdir", Value: dir})
	}
	if first.Prose {
		// The values in a document are examples, and its files may be one variant of many.
		if v := variants[0]; len(v.vars)+len(v.env) > 0 {
			s.differs(first.Place, item, "shows a build with variables, which may be only examples. Set those that are meant under `vars`")
		}
		return p
	}
	if len(variants) == 1 && len(variants[0].varFiles)+len(variants[0].vars)+len(variants[0].env) == 0 && len(variants[0].unset(s, image)) > 0 {
		// The script gets its values in a way that was not seen, so the files' names may say more.
		return p
	}
	p.comment = "From " + s.place(first.Place) + "."
	for i, name := range nameVariants(variants) {
		variants[i].name = name
		p.envs = append(p.envs, variants[i].generalized(dir))
	}
	slices.SortFunc(p.envs, func(a, b environment) int { return strings.Compare(a.name, b.name) })
	return p
}

func (s *survey) imageVariants(image scan.InventoryImage) (variants []variant) {
	reads := func(env string) bool {
		return slices.ContainsFunc(image.AgentVariables, func(variable graph.AgentVariable) bool { return variable.Name == env })
	}
	suits := func(name string) bool {
		file := valueFile{sets: s.assignments(name)}
		return file.setsAny(image.Variables) && file.sets["builders"] == "" && isPackerData(name)
	}
	for _, call := range preferScripts(s.usage().own[templateKey(image.Template)]) {
		for _, filled := range s.eachFile(call, suits) {
			// A file that is also named outright holds what the variants share.
			if countDistinct(filled.VarFiles) == len(filled.VarFiles) {
				variants = append(variants, s.variantOf(filled, image.Variables, reads))
			}
		}
	}
	return variants
}

// unset returns the template's required variables that the call does not give.
func (v variant) unset(s *survey, image scan.InventoryImage) []string {
	return where(unset(image.Unset, s.valuesOf(v.varFiles)), func(name string) bool {
		_, isGiven := v.call.Vars[name]
		_, isExported := v.call.Env["PKR_VAR_"+name]
		return !isGiven && !isExported
	})
}
