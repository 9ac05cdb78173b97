package decide

import (
	"cmp"
	"maps"
	"slices"

	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/shell"
)

// warn lists this build's own warnings first, then those of the code.
func (d *decider) warn() {
	warnings := slices.Clone(d.Warnings)
	add := func(warning notice.Warning) {
		if !slices.Contains(warnings, warning) {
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
	orphans := map[graph.Orphan]bool{}
	for _, change := range d.Changes {
		for _, name := range slices.Sorted(maps.Keys(change.Delta.Moved)) {
			add(notice.StackRenamed.With(name, change.Delta.Moved[name]))
		}
		for _, state := range change.Delta.StateChanges {
			add(notice.StateChanged.With(state.Stack, state.To, state.From))
		}
		for _, warning := range change.Delta.Warnings {
			add(warning)
		}
		for _, orphan := range change.Delta.Orphans {
			if !orphans[orphan] {
				orphans[orphan] = true
				add(orphanWarning(orphan, change.Commit))
			}
		}
	}
	d.decision.Warnings = notice.Summarize(append(warnings, d.Graph.Warnings...))
}

func orphanWarning(orphan graph.Orphan, commit string) notice.Warning {
	if orphan.Image != "" {
		return notice.ImageOrphaned.With(orphan.Image, orphan.Image)
	}
	return notice.StackOrphaned.With(orphan.Stack, cmp.Or(orphan.State, "its state"), commit, shell.Join("pipeline-gen", "apply", "--destroy", orphan.Stack))
}
