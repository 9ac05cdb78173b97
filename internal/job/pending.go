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
func (j *running) explainPending(choice record.Stack, err error) error {
	missing, only := stack.OnlyMissing(err)
	if errors.Is(err, run.ErrNoImage) {
		missing, only = stack.Missing{Image: true}, true
	}
	if !only {
		return err
	}
	var awaited []string
	if missing.Image {
		changed := slices.DeleteFunc(slices.Clone(choice.Launches), func(name string) bool { return j.Decision.OnImage(name).Action == record.Leave })
		if len(changed) == 0 {
			return err
		}
		awaited = append(awaited, "image "+strings.Join(changed, ", ")+" has no published AMI yet")
	}
	if missing.State {
		if len(choice.After) == 0 {
			return err
		}
		awaited = append(awaited, "the state of "+strings.Join(choice.After, " or ")+" does not exist yet")
	}
	for _, output := range missing.Outputs {
		at := slices.IndexFunc(choice.After, func(name string) bool {
			upstream, err := j.Project.Stack(name)
			return err == nil && slices.Contains(upstream.Outputs, output)
		})
		if at < 0 {
			return err
		}
		awaited = append(awaited, fmt.Sprintf("output %s of %s does not exist yet", output, choice.After[at]))
	}
	return &run.ExitError{Status: pipeline.ExitPending, Err: fmt.Errorf("%s cannot be planned yet: %s.\nThe deploy build brings that first, and then plans this stack. The cause was: %w",
		choice.Name, strings.Join(awaited, ", and "), err)}
}
