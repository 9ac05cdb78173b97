package decide

import (
	"cmp"
	"slices"

	"pipeline-gen/internal/history"
	"pipeline-gen/internal/record"
)

// freeze marks the frozen stacks and orphans, and the stacks that wait for one. The stacks are in order.
func (d *decider) freeze() {
	if d.Kind != record.Deploy {
		return
	}
	frozen := map[string]string{}
	note := func(name, dir, why string) {
		// An older commit knows nothing of today's freeze, or of its end.
		if d.Tip != nil {
			why = d.Tip.Former(name, dir).Frozen
		} else if d.Rollback {
			why = cmp.Or(d.frozenAtBase(name), why)
		}
		if why != "" {
			frozen[name] = why
		}
	}
	for _, stack := range d.Graph.Stacks {
		if stack.IsPlanned() {
			note(stack.Name, stack.Dir, stack.Settings.Frozen)
		}
	}
	for _, orphan := range d.decision.Orphans {
		note(orphan.Name, orphan.Dir, d.Graph.Config.Former(orphan.Name, orphan.Dir).Frozen)
	}
	if d.decision.Frozen = frozen; d.decision.Only {
		return
	}
	for i, orphan := range d.decision.Orphans {
		d.decision.Orphans[i].NewlyFrozen = d.isNewlyFrozen(orphan.Name, orphan.Dir)
	}
	held := map[string]bool{}
	for i := range d.decision.Stacks {
		choice := &d.decision.Stacks[i]
		choice.Frozen, choice.AfterFrozen = frozen[choice.Name], slices.ContainsFunc(choice.After, func(name string) bool { return held[name] })
		choice.NewlyFrozen = d.isNewlyFrozen(choice.Name, d.Graph.Stack(choice.Name).Dir)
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
func (d *decider) isNewlyFrozen(name, dir string) bool {
	isUnaware := func(build history.Unrecorded) bool {
		if build.Only != nil {
			return build.Only.Frozen[name] == ""
		}
		then := d.Configs[build.Number]
		return then == nil || then.Former(name, dir).Frozen == ""
	}
	return d.decision.Frozen[name] != "" && (d.frozenAtBase(name) == "" || slices.ContainsFunc(d.Deploys.Since, isUnaware))
}
