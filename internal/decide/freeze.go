package decide

import (
	"cmp"
	"slices"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/history"
	"pipeline-gen/internal/record"
)

// freeze marks the frozen stacks and orphans, and the stacks that wait for one. The stacks are in order.
func (d *decider) freeze() {
	if d.Kind != record.Deploy {
		return
	}
	frozen := map[string]string{}
	note := func(stack *graph.Stack) {
		name, why := stack.Name, stack.Settings.Frozen
		// An older commit knows nothing of today's freeze, or of its end.
		if d.Tip != nil {
			why = d.Tip.SettingsOf(stack).Frozen
		} else if d.Rollback {
			why = cmp.Or(d.frozenAtBase(name), why)
		}
		if why != "" {
			frozen[name] = why
		}
	}
	for _, stack := range d.Graph.Stacks {
		if stack.IsPlanned() {
			note(stack)
		}
	}
	for _, orphan := range d.decision.Orphans {
		gone := &graph.Stack{Name: orphan.Name, Dir: orphan.Dir, State: orphan.State, FoundBy: orphan.FoundBy}
		gone.Settings = d.Graph.SettingsOf(gone)
		note(gone)
	}
	if d.decision.Frozen = frozen; d.decision.Only {
		return
	}
	for i, orphan := range d.decision.Orphans {
		d.decision.Orphans[i].NewlyFrozen = d.isNewlyFrozen(orphan.Name, func(c *config.Config) config.Stack { return c.Former(orphan.Name, orphan.Dir, orphan.FoundBy) })
	}
	held := map[string]bool{}
	for i := range d.decision.Stacks {
		choice := &d.decision.Stacks[i]
		choice.Frozen, choice.AfterFrozen = frozen[choice.Name], slices.ContainsFunc(choice.After, func(name string) bool { return held[name] })
		choice.NewlyFrozen = d.isNewlyFrozen(choice.Name, func(c *config.Config) config.Stack { return c.Stack(choice.Name) })
		held[choice.Name] = choice.Frozen != "" || choice.AfterFrozen
		// A block up front would keep the build from passing.
		choice.Upfront = choice.Upfront && !held[choice.Name]
	}
}

func (d *decider) frozenAtBase(name string) string {
	if d.Deploys.Base == nil {
		return ""
	}
	return d.Deploys.Base.Decision.Frozen[name]
}

// isNewlyFrozen reports whether an older build may not know of a stack's freeze. No other build
// records it, since each that does lengthens the search for the stack's last claim.
func (d *decider) isNewlyFrozen(name string, settingsIn func(*config.Config) config.Stack) bool {
	isUnaware := func(build history.Unrecorded) bool {
		if build.Only != nil {
			return build.Only.Frozen[name] == ""
		}
		then := d.Configs[build.Number]
		return then == nil || settingsIn(then).Frozen == ""
	}
	return d.decision.Frozen[name] != "" && (d.frozenAtBase(name) == "" || slices.ContainsFunc(d.Deploys.Since, isUnaware))
}
