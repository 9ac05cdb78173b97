package terminal

import (
	"context"
	"errors"
	"fmt"

	"pipeline-gen/internal/record"
	"pipeline-gen/internal/request"
)

// planWithReaders plans a stack, and forecasts each that its outputs reach. As in a build, a refusal stops no other.
func (t *Terminal) planWithReaders(ctx context.Context, name string) error {
	if t.requests.Drift {
		return fmt.Errorf("a drift check forecasts nothing.\nUnset %s", request.ModeVariable)
	}
	_, err := t.propose(ctx, name, record.Preview)
	readers := t.runner.Decision.Of(record.Stack)
	if len(readers) == 1 && err == nil {
		fmt.Fprintf(t.Stdout, "No stack reads %s.\n", name)
	}
	for _, task := range readers {
		if task.Name != name && ctx.Err() == nil {
			t.runner.Decision.Task(task.Item()).Request = record.Request{Unprotect: t.requests.Of(task.Name).Unprotect}
			_, failure := t.planTask(ctx, task.Name)
			err = errors.Join(err, failure)
		}
	}
	return errors.Join(err, ctx.Err())
}
