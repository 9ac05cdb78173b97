package stack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"pipeline-gen/internal/bundle"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/host"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/terraform"
)

// rescueTimeout bounds the work that must go on after a cancel.
const rescueTimeout = 2 * time.Minute

// ApplyRequest says what to apply. Each of its functions may be nil.
type ApplyRequest struct {
	Stack  *graph.Stack
	Bundle *bundle.Bundle
	// ChecksOnly skips the apply, which is already done, and runs the checks after it.
	ChecksOnly bool
	// Starting is called when every guard has passed, before the first side effect. An error stops the apply.
	Starting func(before record.State) error
	// Ended is called when Terraform has stopped. after is nil when the state could not be read.
	Ended func(after *record.State, succeeded bool) error
	// Rescue stores a state that the backend would not take, and says where.
	Rescue func(state []byte) (where string, err error)
}

var staleMessage = regexp.MustCompile(`^Saved plan (is stale|does not match the given state)`)

// Apply applies the very plan in a bundle, then runs the stack's checks.
func (s *Service) Apply(ctx context.Context, request ApplyRequest) error {
	manifest := request.Bundle.Manifest
	if err := s.CheckOrigin(request.Stack, request.Bundle); err != nil {
		return err
	}
	return s.inSession(ctx, request.Stack, manifest.DataDir, manifest.Vars, func(run *session) error {
		if err := run.restore(ctx, request); err != nil {
			return err
		}
		if !request.ChecksOnly {
			if err := run.apply(ctx, request); err != nil {
				return err
			}
		}
		if manifest.Destroy {
			return nil
		}
		if err := run.converge(ctx); err != nil {
			return err
		}
		return run.verify(ctx)
	})
}

// CheckOrigin refuses a bundle that was made for another stack, commit or checkout.
func (s *Service) CheckOrigin(stack *graph.Stack, b *bundle.Bundle) error {
	if err := s.guardOrigin(stack, b); err != nil {
		return fmt.Errorf("%s: %w", stack.Name, err)
	}
	return nil
}

func (s *Service) guardOrigin(stack *graph.Stack, b *bundle.Bundle) error {
	switch manifest := b.Manifest; {
	case len(b.Plan) == 0 && !manifest.NoChanges:
		return errors.New("this file holds a rescued state, not a plan.\nOpen it with `pipeline-gen unseal`")
	case manifest.Project != s.Project || manifest.Stack != stack.Name:
		return fmt.Errorf("the plan is for stack %s of project %s.\nApply it there, or make a new plan", manifest.Stack, manifest.Project)
	case manifest.Commit != s.Commit:
		return fmt.Errorf("the plan was made at commit %.12s, and this checkout is at %.12s.\nCheck out that commit, or make a new plan", manifest.Commit, s.Commit)
	case manifest.Checkout != "" && manifest.Checkout != s.Checkout:
		return fmt.Errorf("the plan's values hold the absolute path %s, and this checkout is at %s, so it would fail halfway.\n"+
			"Use `path.module` without `abspath` or `path.cwd`, or give the plan and apply steps one BUILDKITE_BUILD_CHECKOUT_PATH", manifest.Checkout, s.Checkout)
	}
	return nil
}

// restore makes the directory as it was when the plan was made.
func (r *session) restore(ctx context.Context, request ApplyRequest) error {
	b := request.Bundle
	if b.Manifest.Tool != r.tf.Version {
		return fmt.Errorf("the plan was made with %s, and this is %s.\nRun the apply with the same version, or make a new plan", b.Manifest.Tool, r.tf.Version)
	}
	if b.Manifest.Workspace != r.workspace {
		return fmt.Errorf("the plan is for workspace %q, and this run would use %q.\nSet the stack's `workspace` in place of TF_WORKSPACE, and make a new plan", b.Manifest.Workspace, r.workspace)
	}
	if err := r.unpackFiles(b, true); err != nil {
		return err
	}
	if err := r.init(ctx); err != nil {
		return err
	}
	if !request.ChecksOnly {
		if err := r.guardModules(b.Manifest.Modules); err != nil {
			return err
		}
	}
	return r.unpackFiles(b, false)
}

func (r *session) apply(ctx context.Context, request ApplyRequest) error {
	r.Log.Section("Apply")
	manifest, planFile := request.Bundle.Manifest, filepath.Join(r.temp, "plan.tfplan")
	if err := errors.Join(r.requireSpace("apply"), r.guardRescuedState(), r.guardRequiredFiles(manifest)); err != nil {
		return err
	}
	before, err := r.tf.PullState(ctx)
	if err != nil {
		return err
	}
	if moved(manifest.State, before.State) {
		return fmt.Errorf("%w: state %s has changed since it was made (serial %d, now %d)", ErrStale, r.backend.Location, manifest.State.Serial, before.Serial)
	}
	if err := r.guardStillLaunchable(ctx, manifest.AMIs); err != nil {
		return err
	}
	if err := os.WriteFile(planFile, request.Bundle.Plan, 0o600); err != nil {
		return err
	}
	varFiles := r.tf.VarFiles
	defer func() { r.tf.VarFiles = varFiles }()
	if err := r.keepPlannedVariables(ctx, manifest, planFile); err != nil {
		return err
	}
	if request.Starting != nil {
		if err := request.Starting(before.State); err != nil {
			return err
		}
	}

	kills := host.OOMKills(r.Machine)
	err = r.tf.Apply(ctx, planFile)
	printed := terraform.PrintedState(err)
	switch {
	case errors.Is(err, context.Canceled):
		err = fmt.Errorf("%w.\nIt was left to save its state and unlock, but part of the plan may be applied. Plan again to see what is left", err)
	case terraform.Says(err, staleMessage):
		err = fmt.Errorf("%w: state %s has changed since it was made", ErrStale, r.backend.Location)
	case host.OOMKills(r.Machine) > kills:
		err = errors.Join(err, errors.New("the kernel killed a process for lack of memory during the apply, so its result cannot be trusted.\n"+
			"Give the agent more memory or set `max_parallel`, then plan again and read the plan with care"))
	}
	return errors.Join(err, r.conclude(ctx, request, before.State, printed, err == nil))
}

// moved ignores the lineage of a state that was never written, which the tools make up on each read.
func moved(planned, now record.State) bool {
	neverWritten := planned.Serial == 0 && planned.Resources == 0 && now.Resources == 0
	return planned.Serial != now.Serial || planned.Lineage != now.Lineage && !neverWritten
}

// conclude saves and reports the state, even after a cancel.
func (r *session) conclude(ctx context.Context, request ApplyRequest, before record.State, printed []byte, succeeded bool) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), rescueTimeout)
	defer cancel()
	rescueErr := r.rescueState(ctx, request, before, printed)
	if request.Ended == nil {
		return rescueErr
	}
	var after *record.State
	if state, err := r.tf.PullState(ctx); err == nil {
		after = &state.State
	}
	return errors.Join(rescueErr, request.Ended(after, succeeded))
}
