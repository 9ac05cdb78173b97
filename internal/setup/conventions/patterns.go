package conventions

import (
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/scan/files"
)

// addPlans writes one entry for all the directories that are laid out alike.
func (s *survey) addPlans(plans []plan) {
	var shapes []string
	groups := map[string][]plan{}
	for _, p := range plans {
		if len(p.envs) == 1 {
			// A directory with one stack keeps its name.
			p.envs = []environment{p.envs[0].filled(func(text string) string { return strings.ReplaceAll(text, "{env}", p.envs[0].name) })}
			p.envs[0].name = ""
		}
		if len(p.envs) == 1 && len(p.guesses) == 0 && reflect.DeepEqual(p.envs[0], environment{}) {
			continue
		}
		shape := p
		shape.dir = ""
		if files := s.filesPattern(p); files != "" {
			shape.envs = []environment{p.envs[0].general(), {name: files}}
		}
		key := fmt.Sprint(shape)
		if groups[key] = append(groups[key], p); len(groups[key]) == 1 {
			shapes = append(shapes, key)
		}
	}
	for _, key := range shapes {
		if group := groups[key]; len(group) == 1 || !s.addGroup(group) {
			for _, p := range group {
				s.addSingle(p)
			}
		}
	}
}

func (e environment) filled(fill func(string) string) environment {
	each := func(texts []string) (filled []string) {
		for _, text := range texts {
			filled = append(filled, fill(text))
		}
		return filled
	}
	return environment{e.name, each(e.backend), each(e.varFiles), fill(e.workspace)}
}

// general returns the environment without what names it.
func (e environment) general() environment {
	if e.name = ""; e.workspace != "" {
		e.workspace = "{env}"
	}
	return e
}

func (p plan) isUniform() bool {
	return !slices.ContainsFunc(p.envs, func(env environment) bool { return !reflect.DeepEqual(env.general(), p.envs[0].general()) })
}

func placeDir(dir string) func(string) string {
	return func(text string) string {
		if text = strings.NewReplacer("{dir}", dir, "{name}", path.Base(dir)).Replace(text); strings.HasPrefix(text, "./") {
			return text[2:]
		}
		return text
	}
}

// filesPattern returns a pattern for `files` that gives exactly a plan's environments, or "".
func (s *survey) filesPattern(p plan) string {
	if len(p.envs) < 2 || !p.isUniform() {
		return ""
	}
	for _, pattern := range slices.Concat(p.envs[0].backend, p.envs[0].varFiles) {
		before, after, found := strings.Cut(placeDir(p.dir)(pattern), "{env}")
		matches := where(s.Files, func(name string) bool {
			value, starts := strings.CutPrefix(name, before)
			value, ends := strings.CutSuffix(value, after)
			return starts && ends && !strings.Contains(value, "/") && config.IsValue(value, name)
		})
		if found && len(matches) == len(p.envs) {
			return pattern
		}
	}
	return ""
}

// entry returns the settings of a plan's first environment, for all that are like it.
func (s *survey) entry(p plan, key, dir string, fill func(string) string) *Entry {
	entry, env := &Entry{Key: key, Comment: p.comment, Off: p.off}, p.envs[0]
	entry.set("dir", dir)
	if files := s.filesPattern(p); files != "" {
		entry.set("each", map[string]any{"env": map[string]string{"files": fill(files)}})
	} else if len(p.envs) > 1 {
		var names []string
		for _, env := range p.envs {
			names = append(names, env.name)
		}
		entry.set("each", map[string]any{"env": names})
	}
	if len(p.envs) > 1 {
		env = env.general()
	}
	env = env.filled(fill)
	entry.set("backend_config", env.backend)
	entry.set("workspace", env.workspace)
	entry.set("var_files", env.varFiles)
	for _, guess := range p.guesses {
		if values, isList := guess.Value.([]string); isList {
			guess.Value = environment{backend: values}.filled(fill).backend
		} else {
			guess.Value = fill(guess.Value.(string))
		}
		if slices.ContainsFunc(entry.Fields, func(field Field) bool { return field.Key == guess.Key }) {
			guess.Comment += " Write this in place of the line above."
		}
		entry.Fields = append(entry.Fields, guess)
	}
	return entry
}

func stackName(dir, env string) string { return strings.TrimPrefix(dir+"@"+env, ".@") }

func (s *survey) addSingle(p plan) {
	add := func(entry *Entry) { s.Proposal.Stacks = append(s.Proposal.Stacks, entry) }
	switch {
	case len(p.envs) == 1:
		add(s.entry(p, p.dir, "", placeDir(p.dir)))
	case p.isUniform():
		add(s.entry(p, stackName(p.dir, "{env}"), p.dir, placeDir(p.dir)))
	default:
		for _, env := range p.envs {
			one := p
			one.envs = []environment{env}
			add(s.entry(one, stackName(p.dir, env.name), p.dir, func(text string) string { return placeDir(p.dir)(strings.ReplaceAll(text, "{env}", env.name)) }))
		}
	}
}

// addGroup reports whether one entry could be written for all of a group.
func (s *survey) addGroup(group []plan) bool {
	var dirs []string
	for _, p := range group {
		dirs = append(dirs, p.dir)
	}
	first := group[0]
	if !first.isUniform() || slices.ContainsFunc(dirs, func(dir string) bool { return dir == "." || files.IsGlob(dir) || strings.Contains(dir, ",") }) {
		return false
	}
	glob, parent := s.globOf(dirs)
	keep := func(text string) string { return text }
	keys := []string{"{dir}"}
	if parent != "" {
		keys = []string{path.Join(parent, "{name}"), "{dir}"}
	}
	for _, key := range keys {
		if len(first.envs) > 1 {
			key += "@{env}"
		}
		if !slices.ContainsFunc(s.Proposal.Stacks, func(other *Entry) bool { return other.Key == key }) {
			s.Proposal.Stacks = append(s.Proposal.Stacks, s.entry(first, key, glob, keep))
			return true
		}
	}
	return false
}

// globOf returns the shortest glob that finds exactly these stacks, and their parent directory if they have the same.
func (s *survey) globOf(dirs []string) (glob, parent string) {
	segments := strings.Split(dirs[0], "/")
	var names []string
	parent = path.Dir(dirs[0])
	for _, dir := range dirs {
		own := strings.Split(dir, "/")
		for i := range min(len(segments), len(own)) {
			if own[i] != segments[i] {
				segments[i] = "*"
			}
		}
		if names = append(names, path.Base(dir)); path.Dir(dir) != parent {
			parent = ""
		}
	}
	glob = strings.Join(segments, "/")
	found := where(slices.Sorted(maps.Keys(s.roots)), func(dir string) bool {
		isIgnored := slices.ContainsFunc(s.Ignore, func(entry *Entry) bool { return entry.Key == dir && !entry.Off })
		return doublestar.MatchUnvalidated(glob, dir) && !isIgnored
	})
	switch {
	case slices.Equal(found, slices.Sorted(slices.Values(dirs))):
		return glob, parent
	case parent != "":
		return path.Join(parent, "{"+strings.Join(names, ",")+"}"), parent
	}
	return "{" + strings.Join(dirs, ",") + "}", ""
}
