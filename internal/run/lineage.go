package run

import (
	"fmt"

	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/report"
	"pipeline-gen/internal/request"
	"pipeline-gen/internal/stack"
)

// guardLineage refuses a state that is not the one that history knows.
func (r *Runner) guardLineage(choice record.Stack, plan *stack.Plan, known record.Claim) error {
	if known.State == nil || known.State.Resources == 0 || plan.RunsRemotely || r.Project.Config().Stack(choice.Name).EphemeralState {
		return nil
	}
	// After an apply that died, an empty state is accepted if it still has a lineage: that apply may have destroyed everything.
	emptied := plan.State.Resources == 0 && (known.Phase != record.Started || plan.State.Lineage == "")
	found := "is of another lineage than the one in which build %d left %s"
	switch {
	case !emptied && plan.State.Lineage == known.State.Lineage:
		return nil
	case choice.NewState:
		plan.Warnings = append(plan.Warnings, notice.NewStateAccepted.With(known.Build.Number, request.NewStateVariable))
		return nil
	case emptied:
		found = "is empty, but build %d left %s in it"
	}
	return fmt.Errorf("%s: its state "+found+".\nCheck the backend key and workspace. If the state is meant to be new, start a build with %s=%[1]s",
		choice.Name, known.Build.Number, report.Plural(known.State.Resources, "resource"), request.NewStateVariable)
}
