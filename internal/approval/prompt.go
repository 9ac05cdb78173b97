package approval

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"pipeline-gen/internal/record"
	"pipeline-gen/internal/report"
)

// Prompt asks for approval in a terminal, just before the apply.
type Prompt struct {
	In  io.Reader
	Log *report.Log
	// Yes is the flag that answers in advance.
	Yes bool
	// Warn runs before a plan's question.
	Warn func()
}

// Ask does nothing: a saved plan may never be applied.
func (Prompt) Ask(context.Context, record.Task, int, *record.Plan) error { return nil }

// IsAnswered is false, since the question comes after the plan.
func (Prompt) IsAnswered(context.Context, record.Task) (bool, error) { return false, nil }

// Answer asks whether to apply the plan that was just shown.
func (p Prompt) Answer(ctx context.Context, _ record.Task, _ int, _ *record.Plan) (record.Apply, error) {
	p.Warn()
	return record.Apply{}, p.Confirm(ctx, "Apply this plan?")
}

// Confirm asks a question, and fails unless the answer is yes.
func (p Prompt) Confirm(ctx context.Context, question string) error {
	if p.Yes {
		return nil
	}
	answered := p.Log.Ask(question + " Type yes:")
	defer answered()
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(p.In).ReadString('\n')
		answers <- line
	}()
	answer := ""
	select {
	case answer = <-answers:
	case <-ctx.Done():
	}
	if strings.EqualFold(strings.TrimSpace(answer), "yes") {
		return nil
	}
	if !strings.HasSuffix(answer, "\n") {
		fmt.Fprintln(p.Log)
	}
	return errors.New("it was not approved, so nothing was changed.\nAnswer yes, or pass --yes")
}
