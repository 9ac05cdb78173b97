package scan

import (
	"fmt"
	"slices"
	"strings"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/scan/inputs"
)

// listed joins names, and counts those past the first few.
func listed(names []string) string {
	const shown = 8
	if len(names) <= shown+1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

func (p *Project) brokenText(problem inputs.Problem) string {
	return fmt.Sprintf("%s does not parse (%s), so only part of it was read. Mend it, or upgrade its syntax.", p.at(problem.File, problem.Line), problem.Text)
}

// hasDeclaredInputs reports whether the settings add inputs, as the warnings of unknown paths ask.
func hasDeclaredInputs(patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return !strings.HasPrefix(pattern, "!") })
}

func (l *linker) warnOfSettings(subject about, name string, settings config.Common) {
	if keys := settings.Unexpanded(); keys != "" {
		l.warn(subject, notice.Unexpanded, name+": ", keys)
	}
}

func (l *linker) warnOfInputs() {
	for _, i := range l.images {
		subject := about{image: i.Name}
		l.warnOfSettings(subject, "image "+i.Name, i.Settings.Common)
		l.warnOfCode(subject, "image "+i.Name, i.code.Inputs, i.Settings.Inputs)
		for _, missing := range i.code.Inputs.Missing {
			// A missing file gets no warning if the image has `setup` and `inputs`, because setup is expected to make it.
			if missing.Origin != inputs.FromInputs && (len(i.Settings.Setup) == 0 || !hasDeclaredInputs(i.Settings.Inputs)) {
				l.warn(subject, notice.ImageInputMissing,
					i.Name, l.relative(missing.Path), l.origin(missing.Site))
			}
		}
		for _, clone := range i.code.Clones {
			where := l.at(clone.File, clone.Line)
			l.warn(about{image: i.Name, place: i.Name + " (" + where + ")"}, notice.GitClone, i.Name, where)
		}
	}
	for _, s := range l.stacks {
		subject := about{stack: s.Name}
		l.warnOfSettings(subject, s.Name, s.Settings.Common)
		l.warnOfCode(subject, s.Name, s.code.Inputs, s.Settings.Inputs)
		for _, missing := range s.code.Inputs.Missing {
			if len(s.Settings.Setup) == 0 && (missing.Origin == inputs.FromModuleCall || missing.Origin == inputs.FromSetting) {
				l.warn(subject, notice.StackInputMissing, s.Name, l.relative(missing.Path), l.origin(missing.Site))
			}
		}
		if s.code.OnlyTofu && s.Settings.Binary == "terraform" {
			l.warn(subject, notice.OnlyTofuFiles, s.Name)
		}
	}
}

func (l *linker) origin(site inputs.Site) string {
	if site.File == "" {
		return "in `" + site.Why + "`"
	}
	return "named at " + l.at(site.File, site.Line)
}

func (l *linker) warnOfCode(subject about, name string, list *inputs.List, declared []string) {
	for _, problem := range list.Broken {
		l.warn(subject, notice.DoesNotParse, name, l.brokenText(problem))
	}
	for _, missing := range list.Missing {
		if missing.Origin == inputs.FromInputs {
			l.warn(subject, notice.InputMatchesNothing, name, l.relative(missing.Path))
		}
	}
	// No change is missed where a file does not parse, because any change selects the item.
	if hasDeclaredInputs(declared) || len(list.Broken) > 0 {
		return
	}
	for _, site := range list.Overflows {
		effect := "so any change selects it"
		if subject.image != "" {
			effect = "so its fingerprint may lack a file"
		}
		l.warn(subject, notice.TooLarge, name, site.Why, l.at(site.File, site.Line), effect)
	}
	for _, site := range list.Unknown {
		l.warn(subject, notice.UnknownPath, name, site.Why, l.at(site.File, site.Line))
	}
}

// warnOfLeftovers reports the code that no stack runs.
func (l *linker) warnOfLeftovers() {
	accounted := map[string]bool{}
	for _, s := range l.stacks {
		for _, dir := range append(slices.Clip(s.Modules), s.Dir) {
			accounted[dir] = true
		}
	}
	for _, dir := range l.units {
		accounted[l.relative(dir)] = true
	}
	unused := slices.DeleteFunc(slices.Clone(l.codeDirs), func(dir string) bool { return accounted[l.relative(dir)] })
	for _, dir := range unused {
		for _, problem := range l.terraform.Problems(dir) {
			l.warn(about{}, notice.MayHide, l.brokenText(problem), "a stack")
		}
		for _, callee := range l.terraform.Callees(dir) {
			accounted[l.relative(callee)] = accounted[l.relative(callee)] || callee != dir
		}
	}
	if uncalled := slices.DeleteFunc(mapped(unused, l.relative), func(dir string) bool { return accounted[dir] }); len(uncalled) > 0 {
		l.warn(about{}, notice.NeverPlanned, listed(uncalled))
	}
	if len(l.units) > 0 {
		l.warn(about{}, notice.TerragruntUnits, listed(mapped(l.units, l.relative)))
	}
	l.result.Warnings = append(l.result.Warnings, l.warnings...)
	l.result.Warnings = append(l.result.Warnings, l.config.Unmatched(l.imageNames(), l.stackNames())...)
}
