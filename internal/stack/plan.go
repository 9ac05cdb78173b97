package stack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pipeline-gen/internal/bundle"
	"pipeline-gen/internal/decide"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/host"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/terraform"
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

	Destroy   bool
	Replace   []string
	Unprotect bool
	// Dependents names the stacks that rest on this one, to warn of a destroy.
	Dependents []string
	// Known is the last claim on the stack, which its state must follow from; nil accepts any state.
	Known *record.Claim
	// NewState accepts a state that does not, with a warning.
	NewState bool
}

// Plan is what a plan would do.
type Plan struct {
	Changes bool
	Summary
	// Text is Terraform's own wording; empty under `plan_detail: addresses`.
	Text  string
	State record.State
	// Warnings make the plan ask for approval whatever the stack's setting. Notes do not.
	Warnings, Notes []notice.Warning
	// ToolWarnings are Terraform's own. Most are deprecations that come with every plan, so they do not ask.
	ToolWarnings []terraform.Warning
	// RunsRemotely says that the stack was only validated, since its workspace runs Terraform elsewhere.
	RunsRemotely bool
	// Bundle is set for a plan to apply that has changes.
	Bundle *bundle.Bundle
}

// Harmless reports whether nothing is destroyed, replaced, invoked or warned of.
func (p *Plan) Harmless() bool {
	return p.Counts.Destroy == 0 && p.Counts.Replace == 0 && p.Counts.Invoke == 0 && len(p.Warnings) == 0
}

// Plan makes a plan and holds it to the guards. With a refusal it still
// returns the plan, where there is one to show, but never a bundle.
func (s *Service) Plan(ctx context.Context, request PlanRequest) (plan *Plan, err error) {
	err = s.inSession(ctx, request.Stack, "", s.suppliedVariables(request.Stack, request.ImageVars), func(run *session) (err error) {
		if err := run.init(ctx); err != nil {
			return err
		}
		if request.Validate {
			if err := run.validate(ctx); err != nil {
				return err
			}
		}
		draft, err := run.draft(ctx, request)
		if errors.Is(err, terraform.ErrRemoteExecution) {
			plan, err = validateOnly(request)
			return err
		}
		if err != nil {
			return err
		}
		plan, err = run.review(ctx, request, draft)
		return err
	})
	return plan, err
}

// draft is a plan as Terraform made it.
type draft struct {
	terraform.Planned
	file string
	// modules and variables are the checksums of what it was made from.
	modules, variables map[string]string
	// made are the files that planning wrote near the stack.
	made []string
}

func (r *session) draft(ctx context.Context, request PlanRequest) (_ *draft, err error) {
	r.Log.Section("Plan")
	if err := r.requireSpace("plan"); err != nil {
		return nil, err
	}
	d := &draft{file: filepath.Join(r.temp, "plan.tfplan"), variables: r.variableChecksums()}
	// Before the plan, which may write into a module's directory.
	if request.Purpose == ToApply {
		if d.modules, err = r.moduleChecksums(); err != nil {
			return nil, err
		}
	}

	before, kills := r.nearbyFiles(), host.OOMKills(r.Machine)
	d.Planned, err = r.tf.Plan(ctx, terraform.PlanOptions{Out: d.file, Destroy: request.Destroy, Replace: request.Replace, MayBeRemote: r.backend.MayRunRemotely})
	d.made = r.madeSince(before)
	if host.OOMKills(r.Machine) > kills {
		// A killed helper can read as an empty answer, and give a plan that looks healthy.
		return nil, fmt.Errorf("%w while it was planned, so the plan cannot be trusted and was thrown away.\nGive the agent more memory, or set `max_parallel`", ErrOutOfMemory)
	}
	return d, err
}

// validateOnly is all that can be done for a workspace with remote execution: its plan is not ours to guard or apply.
func validateOnly(request PlanRequest) (*Plan, error) {
	if request.Destroy || len(request.Replace) > 0 {
		return nil, ErrRunsRemotely
	}
	// A plan that does not validate comes after a step that did.
	return &Plan{RunsRemotely: true, Warnings: []notice.Warning{notice.RunsRemotely.With(ErrRunsRemotely)}}, nil
}

func (r *session) review(ctx context.Context, request PlanRequest, d *draft) (*Plan, error) {
	state, err := r.tf.PlannedState(ctx, d.file)
	if err != nil {
		return nil, err
	}
	plan := &Plan{Changes: d.Changes, Text: d.Text, State: state.State, Warnings: r.warnings(request, state.State), ToolWarnings: d.Warnings}
	if err := r.guardWorkspace(ctx, request, state, plan); err != nil {
		return nil, err
	}
	if err := r.guardLineage(state.State, request.Known); err != nil {
		if !request.NewState {
			return nil, err
		}
		plan.Warnings = append(plan.Warnings, notice.NewStateAccepted.With(request.Known.Build.Number, decide.NewStateVariable))
	}

	hasCheckWarning := slices.ContainsFunc(d.Warnings, func(warning terraform.Warning) bool { return warning.OfCheck })
	// Showing a plan loads every provider again, which an empty one seldom needs.
	if d.Changes || len(r.settings.Checks.Policy) > 0 || len(r.stack.Ignored) > 0 || hasCheckWarning {
		if err := r.inspect(ctx, request, d, plan, state); err != nil {
			plan.Bundle = nil
			return plan, err
		}
	}
	if !d.Changes && len(request.Replace) > 0 {
		return nil, fmt.Errorf("the state has nothing at %s to replace.\nCheck the address with `terraform state list`", strings.Join(request.Replace, ", "))
	}
	if !d.Changes && request.Verify && !request.Destroy {
		return plan, r.verify(ctx)
	}
	return plan, nil
}

func (r *session) inspect(ctx context.Context, request PlanRequest, d *draft, plan *Plan, state terraform.State) error {
	shown, planJSON, err := r.tf.Show(ctx, d.file)
	if err != nil {
		return err
	}
	plan.Summary = summarize(shown)
	plan.Summary.addUnknownSections(planJSON)
	plan.Warnings = append(plan.Warnings, failedChecks(shown, r.tf.HideValues)...)
	plan.Warnings = append(plan.Warnings, plan.Summary.warnings(state.Resources, request.Destroy)...)
	certain, possible := rolloutNotes(shown, r.stack.Ignored)
	plan.Warnings, plan.Notes = append(plan.Warnings, certain...), append(possible, suggestMoves(shown)...)
	if request.Purpose == ToFindDrift {
		return nil
	}
	if err := r.guardProtected(shown, plan, request.Unprotect); err != nil {
		return err
	}
	if err := r.checkPolicy(ctx, planJSON); err != nil {
		return err
	}
	if request.Purpose != ToApply || !d.Changes {
		return nil
	}

	manifest := bundle.Manifest{
		Project: r.Project, Stack: r.stack.Name, Commit: r.Commit, Tool: r.tf.Version, Workspace: r.workspace,
		DataDir: r.dataDir, State: state.State, Destroy: request.Destroy, Vars: r.supplied, Variables: d.variables, Modules: d.modules,
	}
	if manifest.AMIs, err = r.guardLaunches(ctx, request, shown, plan); err != nil {
		return err
	}
	if address := dependsOnPath(shown, r.Checkout); address != "" {
		manifest.Checkout = r.Checkout
		plan.Warnings = append(plan.Warnings, notice.HoldsCheckoutPath.With(address))
	}
	plan.Bundle = &bundle.Bundle{Manifest: manifest, State: state.Content}
	if plan.Bundle.Plan, err = os.ReadFile(d.file); err != nil {
		return err
	}
	return r.packFiles(plan.Bundle, d.made, shown)
}
