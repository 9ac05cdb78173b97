package decide

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/request"
	"pipeline-gen/internal/shell"
)

// warn lists this build's own warnings first, then those of the code.
func (d *decider) warn() {
	warnings, seen := slices.Clone(d.Warnings), map[notice.Warning]bool{}
	add := func(warning notice.Warning) {
		if !seen[warning] {
			seen[warning] = true
			warnings = append(warnings, warning)
		}
	}
	if base := d.Deploys.Base; d.Kind == record.Deploy {
		if base != nil && base.Decision.MaxParallel != d.decision.MaxParallel {
			add(notice.MaxParallelChanged.With(base.Build.Number))
		}
		if base == nil && d.Deploys.OtherProject {
			add(notice.ProjectRenamed.With())
		}
	}
	for _, choice := range d.decision.Images {
		if image := d.Graph.Image(choice.Name); image.Replaces != "" && choice.Action == record.Build {
			add(notice.NoRollback.With(image.Name, image.Replaces))
		}
	}
	d.warnOfHolds(add)
	orphans := map[graph.Orphan]bool{}
	for _, change := range d.Changes {
		for _, name := range slices.Sorted(maps.Keys(change.Delta.Moved)) {
			add(notice.StackRenamed.With(name, change.Delta.Moved[name]))
		}
		for _, state := range change.Delta.StateChanges {
			add(notice.StateChanged.With(state.Stack, state.To, state.From))
		}
		for _, name := range slices.Sorted(maps.Keys(change.Delta.RemovedOutputs)) {
			for _, output := range change.Delta.RemovedOutputs[name] {
				readers := slices.DeleteFunc(d.Graph.Dependents(name), func(reader string) bool {
					used, _ := d.Graph.Stack(reader).OutputsUsed(name)
					return !slices.Contains(used, output)
				})
				if len(readers) > 0 {
					add(notice.OutputRemoved.With(output, name, strings.Join(record.Abridge(readers, 8), ", ")))
				}
			}
		}
		for _, warning := range change.Delta.Warnings {
			add(warning)
		}
		for _, orphan := range change.Delta.Orphans {
			// warnOfHolds has named the stacks that are carried.
			if old := change.Delta.Removed[orphan.Stack]; !orphans[orphan] && (old == nil || mayLiveOn(d.Graph, old)) {
				orphans[orphan] = true
				add(orphanWarning(orphan, change.Commit, ""))
			}
		}
	}
	d.decision.Warnings = notice.Summarize(append(warnings, d.Graph.Warnings...))
}

func orphanWarning(orphan graph.Orphan, commit, byBuild string) notice.Warning {
	if orphan.Image != "" {
		return notice.ImageOrphaned.With(orphan.Image, orphan.Image)
	}
	return notice.StackOrphaned.With(orphan.Stack, cmp.Or(orphan.State, "its state"), byBuild, shell.Join("pipeline-gen", "apply", "--destroy", "--commit", fmt.Sprintf("%.12s", commit), orphan.Stack))
}

// warnOfHolds names what is not deployed, or not destroyed, although the build may pass.
func (d *decider) warnOfHolds(add func(notice.Warning)) {
	for _, orphan := range d.decision.Orphans {
		byBuild := ""
		if orphan.ValidateOnly.IsZero() {
			byBuild = "start a build with " + request.DestroyVariable + "=" + orphan.Name + ", or "
		}
		if d.Kind == record.Preview || d.decision.Stack(orphan.Name) == nil {
			add(orphanWarning(graph.Orphan{Stack: orphan.Name, State: orphan.State}, orphan.Commit, byBuild))
		}
	}
	frozen := map[string][]string{}
	var overtaken, throughFreeze []string
	base := d.Deploys.Base
	for _, choice := range d.decision.Stacks {
		if d.decision.BreaksFreeze(choice) {
			throughFreeze = append(throughFreeze, choice.Name+" ("+d.decision.Frozen[choice.Name]+")")
		}
		if choice.Frozen != "" {
			frozen[choice.Frozen] = append(frozen[choice.Frozen], choice.Name)
		} else if d.Kind == record.Deploy && base != nil && !base.Canceled && base.Asking[choice.Name] {
			overtaken = append(overtaken, choice.Name)
		}
	}
	for _, why := range slices.Sorted(maps.Keys(frozen)) {
		add(notice.FrozenStacks.With(why, listed(frozen[why]), request.OnlyVariable))
	}
	if len(throughFreeze) > 0 {
		add(notice.BreaksFreeze.With(request.OnlyVariable, listed(throughFreeze)))
	}
	if len(overtaken) > 0 {
		add(notice.Overtakes.With(base.Build.Number, listed(overtaken)))
	}
}

func listed(names []string) string { return strings.Join(record.Abridge(names, 20), ", ") }
