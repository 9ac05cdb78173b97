package stack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/shell"
	"pipeline-gen/internal/terraform"
)

const planJSONVariable = "PIPELINE_GEN_PLAN_JSON"

func (r *session) commands() shell.Runner {
	return shell.Runner{Log: r.Service.Log, Secrets: r.Secrets}
}

func (r *session) shell(ctx context.Context, purpose string, commands []string, dir string) error {
	return r.commands().Run(ctx, purpose, commands, dir, r.env)
}

func (r *session) validate(ctx context.Context) error {
	r.Log.Section("Validate")
	if err := r.tf.Validate(ctx); err != nil {
		return err
	}
	return r.lint(ctx)
}

func (r *session) lint(ctx context.Context) error {
	// Linters read the directory that they run in, while a script's path is the project's, like any other.
	var commands []string
	for _, command := range r.settings.Checks.Lint {
		program, _, _ := strings.Cut(command, " ")
		if strings.Contains(program, "/") && !filepath.IsAbs(program) && isFile(r.absolute(program)) {
			command = `"$PIPELINE_GEN_ROOT"/` + command
		}
		commands = append(commands, command)
	}
	return r.shell(ctx, "lint", commands, r.tf.Dir)
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// Advice is what one advice command printed.
type Advice struct {
	Command, Output string
}

// checkPlan runs the policy commands, and on a plan with changes the advice commands.
func (r *session) checkPlan(ctx context.Context, plan *Plan, planJSON []byte) error {
	policy, advice := r.settings.Checks.Policy, r.settings.Checks.Advice
	if !plan.Changes {
		advice = nil
	}
	if len(policy)+len(advice) == 0 {
		return nil
	}
	path := filepath.Join(r.temp, "plan.json")
	if err := os.WriteFile(path, planJSON, 0o600); err != nil {
		return err
	}
	r.env[planJSONVariable] = path
	defer delete(r.env, planJSONVariable)
	if len(policy) > 0 {
		r.Log.Section("Check policy")
	}
	for _, command := range policy {
		if err := r.shell(ctx, "policy", []string{withPlan(command)}, r.Root); err != nil {
			return err
		}
	}
	if len(advice) > 0 {
		r.Log.Section("Ask for advice")
	}
	for _, command := range advice {
		output, err := r.commands().Output(ctx, "advice", withPlan(command), r.Root, r.env)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		name, _, _ := strings.Cut(r.Secrets.Hide(strings.TrimSpace(command)), "\n")
		if err != nil {
			plan.Warnings = append(plan.Warnings, notice.AdviceObjects.With(name, errors.Unwrap(err)))
		}
		if strings.TrimSpace(output) != "" {
			plan.Advice = append(plan.Advice, Advice{name, output})
		}
	}
	return nil
}

// withPlan gives a simple command the path of the plan's JSON as its last argument. A script places it for itself.
func withPlan(command string) string {
	command = strings.TrimSpace(command)
	if !strings.ContainsAny(command, ";&|<>#\n") && !strings.Contains(command, planJSONVariable) {
		command += ` "$` + planJSONVariable + `"`
	}
	return command
}

func (r *session) verify(ctx context.Context) error {
	if len(r.settings.Checks.Verify) == 0 {
		return nil
	}
	r.Log.Section("Verify")
	if err := r.shell(ctx, "verify", r.settings.Checks.Verify, r.Root); err != nil {
		return fmt.Errorf("%w.\nThe stack is not settled, so those after it wait. Run this again once the cause is mended",
			failedCheck{err})
	}
	return nil
}

// ErrCheckFailed is a verify check that did not pass, or a stack that did not converge.
var ErrCheckFailed = errors.New("a check after the apply has failed")

type failedCheck struct{ error }

func (f failedCheck) Unwrap() []error { return []error{f.error, ErrCheckFailed} }

// unconverged is a plan that still has changes after apply.
type unconverged struct {
	plan string
}

func (*unconverged) Error() string {
	return "the apply succeeded, but a new plan still has changes, and the stack says `converge: true`.\n" +
		"Look for a value that differs on every run, or one that the provider rewrites"
}

func (*unconverged) Unwrap() error { return ErrCheckFailed }

// ToolOutput returns the plan that should have been empty.
func (e *unconverged) ToolOutput() string { return e.plan }

func (r *session) converge(ctx context.Context) error {
	if !r.settings.Converge {
		return nil
	}
	r.Log.Section("Check that it has converged")
	planned, err := r.tf.Plan(ctx, terraform.PlanOptions{Out: filepath.Join(r.temp, "converge.tfplan")})
	if err == nil && planned.Changes {
		return &unconverged{planned.Text}
	}
	return err
}
