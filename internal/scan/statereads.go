package scan

import (
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/scan/eval"
	"pipeline-gen/internal/scan/tfcode"
)

// linkStateReads adds an edge for each terraform_remote_state. An edge on a cycle selects the
// reader but does not make it wait, because stacks that wait for each other would never run.
func (l *linker) linkStateReads() {
	byKey := map[string][]*stack{}
	for _, s := range l.stacks {
		key := s.state().Key
		if !eval.Known(key) {
			key = eval.Wild
		}
		byKey[key] = append(byKey[key], s)
	}
	reads := map[string][]string{}
	for _, s := range l.stacks {
		for _, read := range s.code.StateReads {
			others := l.resolveRead(s, read, byKey)
			reads[s.Name] = append(reads[s.Name], others...)
			if len(others) > 0 {
				reader := l.result.Stack(s.Name)
				outputs, told := read.Outputs()
				reader.Reads = append(reader.Reads, graph.Read{Stacks: others, Outputs: outputs, AnyOutput: !told})
			}
		}
	}
	if len(reads) == 0 {
		return
	}
	next := func(name string) []string { return append(l.waitsFor(name), reads[name]...) }
	group, warned := cycleGroups(l.stackNames(), next), map[int]bool{}
	for _, s := range l.result.Stacks {
		for _, other := range reads[s.Name] {
			switch {
			case slices.Contains(s.Needs, other):
			case group[s.Name] != group[other] || slices.Contains(s.After, other):
				s.Needs = append(s.Needs, other)
			default:
				if s.CyclicReads = append(s.CyclicReads, other); !warned[group[other]] {
					warned[group[other]] = true
					l.warn(about{stack: s.Name}, notice.StateCycle,
						arrows(append([]string{s.Name}, route(other, s.Name, next)...)))
				}
			}
		}
	}
}

// resolveRead returns the stacks that read may mean.
func (l *linker) resolveRead(reader *stack, read tfcode.StateRead, byKey map[string][]*stack) []string {
	var names []string
	own, vague := false, len(read.States) == 0
	for _, state := range read.States {
		candidates := l.stacks
		if eval.Known(state.Key) {
			candidates = slices.Concat(byKey[state.Key], byKey[eval.Wild])
		}
		vague = vague || !eval.Known(state.Key)
		for _, s := range candidates {
			switch {
			case !mayBeSame(state, s.state()):
			case s == reader:
				own = true
			case !slices.Contains(names, s.Name):
				names = append(names, s.Name)
			}
		}
	}
	subject, where := about{stack: reader.Name}, l.at(read.File, read.Line)
	external := slices.ContainsFunc(reader.Settings.ExternalStates, func(glob string) bool {
		return glob == read.Name || slices.ContainsFunc(read.States, func(state tfcode.State) bool { return doublestar.MatchUnvalidated(glob, state.String()) })
	})
	switch {
	case external && vague:
		return nil
	case external:
	case len(reader.Settings.Needs) > 0 || !reader.IsPlanned():
		// No warning is needed: the stack already declares `needs`, or it is never planned.
	case vague && len(names) > 1:
		l.warn(subject, notice.StatePartlyKnown, reader.Name, where, listed(names))
	case vague && len(names) == 0:
		l.warn(subject, notice.StateUnknown, reader.Name, where, read.Name)
	case len(names) == 0 && !own:
		l.warn(subject, notice.StateElsewhere, reader.Name, where, read.States[0], read.Name)
	}
	// If `needs` names one of the candidates, that is taken as the answer and the others get no edge.
	if vague && slices.ContainsFunc(names, func(name string) bool { return slices.Contains(l.result.Stack(reader.Name).DeclaredNeeds, name) }) {
		return nil
	}
	return names
}

func mayBeSame(a, b tfcode.State) bool {
	return eval.HasLetterOrDigit(a.Key) && eval.HasLetterOrDigit(b.Key) && a.Overlaps(b)
}
