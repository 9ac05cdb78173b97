package job

import (
	"context"
	"errors"
	"fmt"
	"io"
	"testing"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/image"
	"pipeline-gen/internal/pipeline"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/report"
	"pipeline-gen/internal/stack"
)

// Whole builds are tested in package simulation. These fakes answer one call each.

type oneStack struct {
	Project
	stack graph.Stack
}

func (p oneStack) Stack(string) (*graph.Stack, error) { return &p.stack, nil }

type failingPlans struct {
	Stacks
	err error
}

func (s failingPlans) Plan(context.Context, stack.PlanRequest) (*stack.Plan, error) {
	return nil, s.err
}

type noTags struct {
	Images
	err error
}

func (i noTags) Published(context.Context, string) (image.Set, bool, error) {
	return image.Set{}, false, i.err
}

func (noTags) DefaultRegion(context.Context) string { return "" }

func TestOnlyAnOOMKillExitsWithTheStatusThatIsRetried(t *testing.T) {
	for cause, want := range map[error]bool{fmt.Errorf("app: %w", stack.ErrOutOfMemory): true, errors.New("anything else"): false} {
		j := &Job{Project: oneStack{}, Stacks: failingPlans{err: cause}}
		_, err := j.plan(t.Context(), "app", stack.PlanRequest{})
		var exit *ExitError
		if got := errors.As(err, &exit) && exit.Status == pipeline.ExitOutOfMemory; got != want || !errors.Is(err, cause) {
			t.Errorf("%v gave %#v", cause, err)
		}
	}
}

func TestAnotherAccountTakesAMIsFromHistoryButAFailedLookupDoesNot(t *testing.T) {
	target := &graph.Stack{Settings: config.Stack{ImageVars: map[string]config.ImageRef{"ami": {Image: "web"}}}}
	known := record.Image{Name: "web", Known: &record.Built{AMIs: []record.AMI{{ID: "ami-1"}}}}
	for lookupErr, want := range map[error]string{nil: "ami-1", errors.New("throttled"): ""} {
		j := &Job{
			decision: &record.Decision{Images: []record.Image{known}}, Log: report.NewLog(io.Discard, true, report.Style{}),
			Images: func() (Images, error) { return noTags{err: lookupErr}, nil },
		}
		if vars, err := j.imageVars(t.Context(), target); vars["ami"] != want || !errors.Is(err, lookupErr) {
			t.Errorf("with %v: got %v, %v", lookupErr, vars, err)
		}
	}
}
