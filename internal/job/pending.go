package job

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"pipeline-gen/internal/pipeline"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/run"
	"pipeline-gen/internal/stack"
)

// explainPending recognises a preview that fails only for want of something that the same change brings.
func (j *running) explainPending(task record.Task, err error) error {
	missing, only := stack.OnlyMissing(err)
	if errors.Is(err, run.ErrNoImage) {
		missing, only = stack.Missing{Image: true}, true
	}
	if !only {
		return err
	}
	var awaited []string
	before := task.Waits(record.Stack)
	if missing.Image {
		changed := slices.DeleteFunc(task.Sources(record.Image), func(name string) bool {
			return j.Decision.On(record.ImageItem(name)).Do == record.Leave
		})
		if len(changed) == 0 {
			return err
		}
		awaited = append(awaited, "image "+strings.Join(changed, ", ")+" has no published AMI yet")
	}
	for _, name := range missing.Parameters {
		if !j.bringsParameter(task, name) {
			return err
		}
		awaited = append(awaited, "the parameter "+name+" does not exist yet")
	}
	if missing.State {
		if len(before) == 0 {
			return err
		}
		awaited = append(awaited, "the state of "+strings.Join(before, " or ")+" does not exist yet")
	}
	for _, output := range missing.Outputs {
		at := slices.IndexFunc(before, func(name string) bool {
			upstream, err := j.Project.Stack(name)
			return err == nil && slices.Contains(upstream.Outputs, output)
		})
		if at < 0 {
			return err
		}
		awaited = append(awaited, fmt.Sprintf("output %s of %s does not exist yet", output, before[at]))
	}
	return &run.ExitError{Status: pipeline.ExitPending, Err: fmt.Errorf("%s cannot be planned yet: %s.\n"+
		"The deploy build brings that first, and then plans this stack. The cause was: %w",
		task.Name, strings.Join(awaited, ", and "), err)}
}
