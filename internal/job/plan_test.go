package job

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/pipeline"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/run"
	"pipeline-gen/internal/stack"
)

// Whole builds are tested in package simulation. These fakes answer one call each.

type oneStack struct {
	run.Project
	stack graph.Stack
}

func (p oneStack) Stack(string) (*graph.Stack, error) { return &p.stack, nil }

type failingPlans struct {
	run.Stacks
	err error
}

func (s failingPlans) Plan(context.Context, stack.PlanRequest) (*stack.Plan, error) {
	return nil, s.err
}

func TestOnlyAnOOMKillExitsWithTheStatusThatIsRetried(t *testing.T) {
	for cause, want := range map[error]bool{fmt.Errorf("app: %w", stack.ErrOutOfMemory): true, errors.New("anything else"): false} {
		j := running{Runner: run.Runner{Decision: &record.Decision{}, Tools: run.Tools{Project: oneStack{}, Stacks: failingPlans{err: cause}}}}
		err := j.plan(t.Context(), "app", 1)
		var exit *run.ExitError
		if got := errors.As(err, &exit) && exit.Status == pipeline.ExitOutOfMemory; got != want || !errors.Is(err, cause) {
			t.Errorf("%v gave %#v", cause, err)
		}
	}
}
