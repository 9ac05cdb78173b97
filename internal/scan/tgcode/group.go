package tgcode

import (
	"slices"
	"strings"

	"pipeline-gen/internal/scan/eval"
	"pipeline-gen/internal/scan/files"
	"pipeline-gen/internal/scan/inputs"
	"pipeline-gen/internal/scan/syntax"
)

// A group is the files that one read_terragrunt_config may load, such as one for each stage. It is read once
// for all the units that it means the same to, or the work would grow with units times stages.
type group struct {
	// reading has what the files watch and leave in doubt.
	*reading
	value eval.Value
	// asked holds each setting of the unit that the result rests on, and perUnit says that it rests on more.
	asked   map[string]string
	perUnit bool
}

// setupKey asks setting whether the unit has `setup`. No variable has this name.
const setupKey = "="

// setting returns an entry of the unit's `env`, after an equals sign, or "" if there is none.
func (u *reading) setting(name string) (entry string) {
	if value, isSet := u.settings.Env[name]; isSet || name == setupKey && len(u.settings.Setup) > 0 {
		entry = "=" + value
	}
	if u.group != nil {
		u.group.asked[name] = entry
	}
	return entry
}

// usesUnit notes that a value depends on the unit, so that other units cannot share this reading of the group.
func (u *reading) usesUnit() {
	if u.group != nil {
		u.group.perUnit = true
	}
}

// loadAny returns what read_terragrunt_config may give for any of some files.
func (u *reading) loadAny(found []files.File) eval.Value {
	if len(found) > 1 && u.group == nil {
		key := keyOf(found)
		if g := u.groups[key]; g == nil || !g.perUnit && !u.agreesWith(g) {
			u.groups[key] = u.readGroup(found)
		}
		if g := u.groups[key]; !g.perUnit {
			u.takeOver(g)
			return g.value
		}
	}
	return u.each(found, func(file files.File) eval.Value { return u.load(file).whole() })
}

// filesKey stands for one file by its path, and for a longer list by where it lies in memory.
// The tree gives the same list for the same pattern, and join for the same two lists.
type filesKey struct {
	via   string
	first *files.File
}

func keyOf(found []files.File) filesKey {
	if len(found) == 1 {
		return filesKey{via: found[0].Via}
	}
	return filesKey{first: &found[0]}
}

func (r *Reader) join(earlier, later []files.File) []files.File {
	switch {
	case len(earlier) == 0:
		return later
	case len(later) == 0:
		return earlier
	}
	key := [2]filesKey{keyOf(earlier), keyOf(later)}
	if r.joins[key] == nil {
		r.joins[key] = slices.Concat(earlier, later)
	}
	return r.joins[key]
}

func (u *reading) agreesWith(g *group) bool {
	for name, entry := range g.asked {
		if u.setting(name) != entry {
			return false
		}
	}
	return true
}

func (u *reading) readGroup(found []files.File) *group {
	g := &group{asked: map[string]string{}}
	g.reading = &reading{
		Reader: u.Reader, Unit: &Unit{}, dir: u.dir, settings: u.settings, agent: u.agent,
		list: inputs.NewList(u.tree, u.root), loaded: map[string]*scope{}, group: g,
	}
	g.list.At = u.list.At
	g.value = g.loadAny(found)
	g.watchAllCalls()
	for _, s := range g.all {
		// The unit must see these among its own files, to know its dependencies and the outputs that it uses.
		g.perUnit = g.perUnit || s.body.Block("dependency") != nil
		s.body.EachAttr(func(attr *syntax.Attr) { g.perUnit = g.perUnit || strings.Contains(attr.Source, "dependency") })
	}
	// Most such files read the same others.
	seen := map[*files.Set]bool{}
	g.list.Watches = slices.DeleteFunc(g.list.Watches, func(watch inputs.Watch) bool {
		isRepeat := seen[watch.Set]
		seen[watch.Set] = true
		return isRepeat
	})
	return g
}

// takeOver adds what reading a group found, as if this unit had read it.
func (u *reading) takeOver(g *group) {
	u.note(g.causes...)
	if slices.Contains(u.taken, g) {
		return
	}
	u.taken, u.Incomplete = append(u.taken, g), u.Incomplete || g.Incomplete
	u.Doubts = append(u.Doubts, g.Doubts...)
	u.list.Watches, u.list.Missing = append(u.list.Watches, g.list.Watches...), append(u.list.Missing, g.list.Missing...)
	u.list.Unknown = append(u.list.Unknown, g.list.Unknown...)
	for _, problem := range g.list.Broken {
		u.list.NoteBroken(problem)
	}
	if len(g.list.Overflows) > 0 {
		u.list.NoteOverflow()
	}
}
