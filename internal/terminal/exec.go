package terminal

import (
	"context"
	"errors"
	"fmt"
	"os"

	"pipeline-gen/internal/checkout"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/run"
	"pipeline-gen/internal/terraform"
)

// Exec runs a stack's tool with args, and returns the tool's exit status.
func Exec(ctx context.Context, p *checkout.Project, typed string, args []string) (status int, err error) {
	if p.Env.InJob() {
		return 0, errors.New("exec is for terminals: in a job it would go around the build's approval.\nRun it by hand, or put the command in the stack's `checks`")
	}
	name, err := p.Match(typed, checkout.Stacks)
	if err != nil {
		return 0, err
	}
	target, err := p.Stack(name)
	if err != nil {
		return 0, err
	}
	command := terraform.Command{Args: args, Stdin: p.Stdin, Stdout: p.Stdout, Stderr: os.Stderr}

	// Reading or mending a state must work even while the stack's image cannot be found.
	var imageVars map[string]string
	if command.Evaluates() {
		t := &Terminal{Project: p, runner: run.Runner{Tools: p.Tools(), Decision: &record.Decision{Kind: record.Deploy}}}
		for _, ref := range target.Settings.ImageVars {
			if err := t.chooseImage(ctx, ref); err != nil {
				return 0, fmt.Errorf("%s: finding image %s: %w", name, ref.Image, err)
			}
		}
		if imageVars, _, err = t.runner.ImageVars(ctx, target, record.Entry{}); err != nil {
			return 0, err
		}
	}
	return p.Stacks().Exec(ctx, target, imageVars, command)
}
