package stack

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"pipeline-gen/internal/bundle"
	"pipeline-gen/internal/forecast"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/host"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/terraform"
	"pipeline-gen/internal/tfplan"
)

// Purpose says what a plan is for.
type Purpose int

// The purposes.
const (
	// ToReview is a plan that is only read.
	ToReview Purpose = iota
	// ToApply is a plan that comes with a bundle.
	ToApply
	// ToFindDrift is a plan that reports a difference and judges nothing.
	ToFindDrift
)

// PlanRequest says what to plan.
type PlanRequest struct {
	Stack   *graph.Stack
	Purpose Purpose
	// Validate also validates and lints, first.
	Validate bool
	// Verify runs the verify checks when there are no changes.
	Verify bool
	// ImageVars maps each of the stack's image_vars to an AMI id.
	ImageVars map[string]string

	// FindLaunched asks what its lookups found, even when nothing changes.
	FindLaunched bool
	// FindGroups asks for its autoscaling groups, even when nothing changes.
	FindGroups bool
	Destroy    bool
	Replace    []string
	Unprotect  bool
	// Dependents names the stacks that rest on this one, to warn of a destroy.
	Dependents []string
	// NewState accepts an empty default workspace beside others, with a warning.
	NewState bool
	// Coming makes the plan a forecast, against these stacks' coming outputs.
	Coming []forecast.Upstream
}

// Plan is what a plan would do.
type Plan struct {
	Changes bool
	tfplan.Summary
	// Edits holds the values that change, by address; nil under `plan_detail: addresses`.
	Edits map[string]tfplan.Edit
	// Text is Terraform's own wording; empty under `plan_detail: addresses`.
	Text  string
	State record.State
	// IDs name the objects that the state manages. They may be secret.
	IDs []string
	// Warnings make the plan ask for approval whatever the stack's setting. Notes do not.
	Warnings, Notes []notice.Warning
	// ToolWarnings are Terraform's own. Most are deprecations that come with every plan, so they do not ask.
	ToolWarnings []terraform.Warning
	// Launched holds the AMIs that the stack was handed, and with FindLaunched those that it looked up.
	Launched []string
	// LookedUp holds the AMIs that its lookups found, where the plan has changes.
	LookedUp []string
	// Groups are the autoscaling groups that a plan to apply keeps. A plan with no changes has them only with
	// FindGroups.
	Groups []record.Rollout
	// RunsRemotely says that the stack was only validated, since its workspace runs Terraform elsewhere.
	RunsRemotely bool
	// Advice is what the advice commands printed.
	Advice []Advice
	// Outlook is what a plan for review does to the stack's outputs.
	Outlook record.Outlook
	// Forecast names the upstream outputs that make this plan a forecast. Unread holds the upstreams of the request
	// whose outputs it turned out not to read.
	Forecast string
	Unread   []forecast.Upstream
	// Incomplete says that outputs move, or may, whose effect the plan does not show.
	Incomplete bool
	// Bundle is set for a plan to apply that has changes.
	Bundle *bundle.Bundle
}

// Harmless reports whether nothing is destroyed, replaced, invoked or warned of.
func (p *Plan) Harmless() bool {
	return p.Counts.Destroy == 0 && p.Counts.Replace == 0 && p.Counts.Invoke == 0 && len(p.Warnings) == 0
}

// Plan makes a plan and holds it to the guards. With a refusal it still
// returns the plan, where there is one to show, but never a bundle.
func (s *Service) Plan(ctx context.Context, req PlanRequest) (plan *Plan, err error) {
	err = s.inSession(ctx, req.Stack, s.suppliedVariables(req.Stack, req.ImageVars), func(run *session) error {
		if err := run.setScene(req); err != nil {
			return err
		}
		if err := run.guardAgentEnvToPlan(req.Purpose); err != nil {
			return err
		}
		start := Start{Command: []string{"plan"}, Plans: true, ReadOnly: req.Purpose != ToApply}
		if req.Destroy {
			start.Command = append(start.Command, "-destroy")
		} else if err := run.guardIgnoredVariables(); err != nil {
			return err
		}
		return run.initialised(ctx, start, func() (err error) {
			plan, err = run.plan(ctx, req)
			if plan != nil {
				plan.Notes = append(plan.Notes, run.notes...)
			}
			return err
		})
	})
	if plan != nil {
		s.hide(plan)
	}
	// A hook can fail after the plan is made.
	if err != nil && plan != nil {
		plan.Bundle = nil
	}
	return plan, err
}

func (r *session) plan(ctx context.Context, req PlanRequest) (*Plan, error) {
	// A unit with dependencies is linted here too, because its validate step skips the lint checks while a dependency
	// has no outputs.
	mayBeUnlinted := r.unit != nil && r.unit.hasDependencies && len(r.settings.Checks.Lint) > 0
	if req.Validate || mayBeUnlinted {
		// Terraform's plan validates the code by itself, so linting is enough, and saves starting the providers.
		// Validate all the same if the plan's errors are hidden, or if the plan may run remotely.
		check := r.lint
		if r.tf.HideValues || r.backend.MayRunRemotely {
			check = r.validate
		}
		if err := check(ctx); err != nil {
			return nil, err
		}
	}
	if r.scene != nil {
		if err := r.enterScene(ctx); err != nil {
			return nil, err
		}
	}
	draft, err := r.draft(ctx, req)
	if errors.Is(err, terraform.ErrRemoteExecution) && r.scene == nil {
		return validateOnly(req)
	}
	if err != nil {
		return nil, err
	}
	return r.review(ctx, req, draft)
}

// draft is a plan as Terraform made it.
type draft struct {
	terraform.Planned
	file string
	// modules and variables are the checksums of what it was made from.
	modules, variables map[string]string
	// made are the files that planning wrote near the stack.
	made []string
	// began is when planning did, by the clock that dates files.
	began time.Time
}

func (r *session) draft(ctx context.Context, req PlanRequest) (_ *draft, err error) {
	r.Log.Section("Plan")
	if err := r.requireSpace("plan"); err != nil {
		return nil, err
	}
	d := &draft{file: filepath.Join(r.temp, "plan.tfplan"), variables: r.variableChecksums()}
	// Take the checksums first, because the plan may write into a module's directory.
	if req.Purpose == ToApply {
		if d.modules, err = r.moduleChecksums(); err != nil {
			return nil, err
		}
	}

	if d.began, err = r.fileTime(); err != nil {
		return nil, err
	}
	before, kills := r.nearbyFiles(), host.OOMKills(r.Machine)
	d.Planned, err = r.tf.Plan(ctx, terraform.PlanOptions{
		Out: d.file, Destroy: req.Destroy, Replace: req.Replace, MayBeRemote: r.backend.MayRunRemotely,
	})
	d.made = r.madeSince(before)
	if host.OOMKills(r.Machine) > kills {
		// A killed helper can read as an empty answer, and give a plan that looks healthy.
		return nil, fmt.Errorf("%w while it was planned, so the plan cannot be trusted and was thrown away.\n"+
			"Give the agent more memory, or set `max_parallel`", ErrOutOfMemory)
	}
	return d, err
}

// validateOnly is all that can be done for a workspace with remote execution: its plan is not ours to guard or apply.
func validateOnly(req PlanRequest) (*Plan, error) {
	if req.Destroy || len(req.Replace) > 0 {
		return nil, ErrRunsRemotely
	}
	// Validation is already done, either by this plan or by the step before it.
	return &Plan{RunsRemotely: true, Warnings: []notice.Warning{notice.RunsRemotely.With(ErrRunsRemotely)}}, nil
}
