package decide

import (
	"maps"
	"slices"
	"strings"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/history"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/request"
)

// Orphans returns the stacks whose code is gone: those that this commit removes and, on a deploy build, those that are carried.
func Orphans(facts Facts) (orphans []record.Orphan) {
	orphans = removedBy(facts.Graph, slices.Concat(facts.Changes, facts.Unseen))
	plannedBy := map[string]int{}
	// A plan that waits in an earlier build can still be approved, and bring a destroyed stack back.
	notePlans := func(decision *record.Decision, build int) {
		for _, stack := range decision.Stacks {
			if !stack.Destroy {
				plannedBy[stack.Name] = max(plannedBy[stack.Name], build)
			}
		}
	}
	for _, past := range []*history.Past{facts.Deploys.Base, facts.Deploys.Sighted, facts.Deploys.Forward} {
		if past == nil || facts.Kind != record.Deploy {
			continue
		}
		orphans = append(orphans, past.Decision.Orphans...)
		for _, orphan := range past.Decision.Orphans {
			plannedBy[orphan.Name] = max(plannedBy[orphan.Name], orphan.PlannedBy)
		}
		notePlans(past.Decision, past.Build.Number)
	}
	orphans = append(orphans, removedBy(facts.Graph, facts.Revived)...)
	for _, build := range facts.Deploys.Since {
		if build.Only != nil && facts.Kind == record.Deploy {
			notePlans(build.Only, build.Number)
		}
	}
	// Each keeps the last commit that had it, and so the `protect` of that one.
	latest := map[string]record.Orphan{}
	for _, orphan := range orphans {
		kept, seen := latest[orphan.Name]
		if !seen || kept.Commit != orphan.Commit && facts.Precedes != nil && facts.Precedes(kept.Commit, orphan.Commit) {
			orphan.PlannedBy, orphan.NewlyFrozen = plannedBy[orphan.Name], false
			latest[orphan.Name] = orphan
		}
	}
	orphans = slices.SortedFunc(maps.Values(latest), func(a, b record.Orphan) int { return strings.Compare(a.Name, b.Name) })
	return slices.DeleteFunc(orphans, func(orphan record.Orphan) bool {
		g := facts.Graph
		cameBack := g.Successor(orphan.Name, orphan.State) != nil
		return cameBack || facts.Destroyed[orphan.Name] > orphan.PlannedBy || g.Config.Ignores(orphan.Dir) || g.Config.Ignores(orphan.Name)
	})
}

func removedBy(g *graph.Graph, changes []Change) (orphans []record.Orphan) {
	for _, change := range changes {
		for _, name := range slices.Sorted(maps.Keys(change.Delta.Removed)) {
			if old := change.Delta.Removed[name]; !mayLiveOn(g, old) {
				orphans = append(orphans, record.Orphan{Name: name, Dir: old.Dir, Commit: change.Commit, State: old.State, ValidateOnly: old.ValidateOnly, Steps: old.Settings.Steps, FoundBy: old.FoundBy})
			}
		}
	}
	return orphans
}

// mayLiveOn reports whether a removed stack's state is unknown, and may be that of a stack which now has its directory.
// Such a stack is named once, and never offered for a destroy.
func mayLiveOn(g *graph.Graph, old *graph.Stack) bool {
	return old.State == "" && slices.ContainsFunc(g.Stacks, func(s *graph.Stack) bool {
		return s.Dir == old.Dir && (len(old.Settings.BackendConfig) == 0 && old.Settings.Workspace == "" ||
			s.Settings.Workspace == old.Settings.Workspace && slices.Equal(s.Settings.BackendConfig, old.Settings.BackendConfig))
	})
}

// decideOrphans plans a destroy where a build's variable asks for one, and on a preview to show what one would do.
func (d *decider) decideOrphans() {
	for _, orphan := range d.decision.Orphans {
		choice := d.Requests.Of(orphan.Name)
		switch {
		case choice.Destroy:
			choice.Reasons = []notice.Reason{notice.NamedByVariable.With(request.DestroyVariable)}
		case d.Kind == record.Preview && d.allows(record.StackItem(orphan.Name)) && d.canPreview(orphan):
			choice.Reasons = []notice.Reason{notice.CodeRemoved.With()}
		default:
			continue
		}
		choice.Destroy, choice.Commit, choice.ValidateOnly = true, orphan.Commit, orphan.ValidateOnly
		if d.Kind != record.Deploy {
			choice.UnlockID = ""
		} else if !d.decision.Only {
			choice.Frozen = d.decision.Frozen[orphan.Name]
		}
		d.decision.Stacks = append(d.decision.Stacks, choice)
	}
}

// canPreview is false for a stack that previews did not plan, or could not.
func (d *decider) canPreview(orphan record.Orphan) bool {
	return slices.ContainsFunc(d.Changes, func(change Change) bool {
		old := change.Delta.Removed[orphan.Name]
		return old != nil && old.IsPlanned() && old.Settings.Preview != config.PreviewValidate &&
			!slices.ContainsFunc(old.Problems, func(problem notice.Warning) bool {
				return problem.Kind == notice.BackendIncomplete || problem.Kind == notice.LocalState
			})
	})
}
