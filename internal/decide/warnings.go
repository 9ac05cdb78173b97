package decide

import (
	"fmt"
	"maps"
	"slices"

	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/shell"
)

const olderBuilds = "Cancel older deploy builds that can still run: they do not share this build's locks."

// warn lists this build's own warnings first, then those of the code.
func (d *decider) warn() {
	var warnings []string
	if base := d.Deploys.Base; d.Kind == record.Deploy {
		if base != nil && base.Decision.MaxParallel != d.decision.MaxParallel {
			warnings = append(warnings, fmt.Sprintf("max_parallel has changed since build %d. %s", base.Build.Number, olderBuilds))
		}
		if base == nil && d.Deploys.OtherProject {
			warnings = append(warnings, "Earlier builds ran under another project name. If this project was renamed, its images are built again. "+olderBuilds)
		}
	}
	for _, choice := range d.decision.Images {
		if image := d.Graph.Image(choice.Name); image.Replaces != "" && choice.Action == record.Build {
			warnings = append(warnings, image.ReplacementWarning())
		}
	}
	orphans := map[graph.Orphan]bool{}
	for _, change := range d.Changes {
		for _, name := range slices.Sorted(maps.Keys(change.Delta.Moved)) {
			text := fmt.Sprintf("Stack %s was called %s, with the same state. %s", name, change.Delta.Moved[name], olderBuilds)
			if !slices.Contains(warnings, text) {
				warnings = append(warnings, text)
			}
		}
		for _, state := range change.Delta.StateChanges {
			if text := stateWarning(state); !slices.Contains(warnings, text) {
				warnings = append(warnings, text)
			}
		}
		for _, text := range change.Delta.Warnings {
			if !slices.Contains(warnings, text) {
				warnings = append(warnings, text)
			}
		}
		for _, orphan := range change.Delta.Orphans {
			if !orphans[orphan] {
				orphans[orphan] = true
				warnings = append(warnings, orphanWarning(orphan, change.Commit))
			}
		}
	}
	d.decision.Warnings = append(warnings, graph.Summarize(d.Graph.Warnings)...)
}

func stateWarning(change graph.StateChange) string {
	return fmt.Sprintf("Stack %s now keeps its state in %s, so what %s records is orphaned, and would be created again. To keep it, move the state with `terraform init -migrate-state` before you apply.",
		change.Stack, change.To, change.From)
}

func orphanWarning(orphan graph.Orphan, commit string) string {
	if orphan.Image != "" {
		return fmt.Sprintf("Image %s is orphaned: its template is gone, and its AMIs remain. Once nothing launches them, deregister the AMIs tagged pipeline-gen:image=%s.",
			orphan.Image, orphan.Image)
	}
	state := "its state"
	if orphan.State != "" {
		state = orphan.State
	}
	return fmt.Sprintf("Stack %s is orphaned: its code is gone, and nothing in %s was destroyed. To destroy it, check out %.12s and run `%s`.",
		orphan.Stack, state, commit, shell.Join("pipeline-gen", "apply", "--destroy", orphan.Stack))
}
