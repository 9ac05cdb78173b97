package terminal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"pipeline-gen/internal/bundle"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/pipeline"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/report"
	"pipeline-gen/internal/request"
	"pipeline-gen/internal/run"
	"pipeline-gen/internal/shell"
)

// propose plans a stack as the flags and variables ask. The record is nil for a plan that is only read.
func (t *Terminal) propose(ctx context.Context, name string, kind record.Kind) (*record.Plan, error) {
	if t.requests.Drift && kind == record.Deploy {
		return nil, fmt.Errorf("a drift check saves and applies nothing.\nUnset %s", request.ModeVariable)
	}
	choice := t.requests.Of(name)
	if choice.UnlockID != "" {
		return nil, fmt.Errorf("%s is for builds.\nUnset it, and run `%s`", request.UnlockVariable, pipeline.ByHand(t.Dir, pipeline.Plan, choice)[0])
	}
	// A terminal always asks, as an upfront block does, whatever the stack's `approval` says.
	choice.Destroy, choice.Replace, choice.Upfront = choice.Destroy || t.Flags.Destroy, slices.Concat(t.Flags.Replace, choice.Replace), true
	t.runner.Decision.Kind, t.runner.Decision.Stacks = kind, []record.Stack{choice}
	refs := t.graph.Stack(name).Settings.ImageVars
	for _, variable := range slices.Sorted(maps.Keys(refs)) {
		ref := refs[variable]
		if err := t.chooseImage(ctx, ref); err != nil {
			return nil, fmt.Errorf("%s: finding image %s: %w", name, ref.Image, err)
		}
	}
	planned, err := t.runner.Plan(ctx, name, 1)
	if refused, hasPlan := errors.AsType[*run.RefusedPlan](err); hasPlan {
		err = errors.Join(err, t.Plan(ctx, name, refused.Plan))
	}
	return planned, err
}

func (t *Terminal) plan(ctx context.Context, name string) error {
	out := t.Flags.Out
	if out == "" {
		_, err := t.propose(ctx, name, record.Preview)
		return err
	}
	key, err := t.Key()
	if err != nil {
		return err
	}
	if err := clearOut(out); err != nil {
		return err
	}
	t.runner.VerifyLater, t.runner.Ledger.Key = true, t.Key
	planned, err := t.propose(ctx, name, record.Deploy)
	if err != nil {
		return err
	}
	sealed, err := t.runner.Ledger.Store.DownloadArtifact(ctx, planned.Job, planned.Artifact)
	if err := cmp.Or(err, os.WriteFile(out, sealed, 0o600)); err != nil {
		return fmt.Errorf("saving the plan: %w", err)
	}
	if key == nil && planned.Changes {
		fmt.Fprintf(t.Log, "Saved %s. It holds the whole state in clear, since %s is not set.\n", out, bundle.KeyVariable)
	} else {
		fmt.Fprintf(t.Log, "Saved %s.\n", out)
	}
	return nil
}

// clearOut removes an older plan, which one that fails must not leave to be applied, and spares any other file.
func clearOut(out string) error {
	if _, err := os.Stat(filepath.Dir(out)); err != nil {
		return fmt.Errorf("--out names a directory that cannot be opened: %w", err)
	}
	if info, err := os.Stat(out); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	content, err := os.ReadFile(out)
	if err != nil {
		return err
	}
	if len(content) > 0 && !bundle.Resembles(content) {
		return fmt.Errorf("%s exists, and is not a plan from pipeline-gen.\nName another file with --out, or delete that one", out)
	}
	return os.Remove(out)
}

// freezeOf also asks the deploy branch as it was last fetched, since the checkout may be from before a freeze.
func (t *Terminal) freezeOf(ctx context.Context, stack *graph.Stack) string {
	if why := t.present.SettingsOf(stack).Frozen; why != "" {
		return why
	}
	// A terminal must work with no deploy branch, or a broken one.
	if tip, err := t.Repo.BranchTip(ctx, t.DeployBranch(), false); err == nil {
		if there, err := t.GraphAt(ctx, tip); err == nil {
			return there.SettingsOf(stack).Frozen
		}
	}
	return ""
}

func (t *Terminal) apply(ctx context.Context, name string) error {
	if why := t.freezeOf(ctx, t.graph.Stack(name)); why != "" && !t.requests.Only[record.StackItem(name)] {
		return fmt.Errorf("%s is frozen: %s.\nNothing was applied. For a hotfix, run it again with %s=%s", name, why, request.OnlyVariable, shell.Join(name))
	}
	if t.Flags.Plan != "" {
		if err := t.loadSaved(ctx, name); err != nil {
			return err
		}
	} else if planned, err := t.propose(ctx, name, record.Deploy); err != nil || !planned.Changes {
		return err
	}
	err := t.runner.Apply(ctx, name, 1)
	if errors.Is(err, bundle.ErrStale) {
		return fmt.Errorf("%w.\nNothing was applied. Make a new plan", err)
	}
	return err
}

// loadSaved shows the plan in a file, and records it as if this command had made it.
func (t *Terminal) loadSaved(ctx context.Context, name string) error {
	saved, err := t.OpenBundle(t.Flags.Plan)
	if err != nil {
		return err
	}
	if err := t.Stacks().CheckOrigin(t.graph.Stack(name), saved); err != nil {
		return err
	}
	fmt.Fprint(t.Stdout, report.Printable(string(saved.Text)))
	t.warnOfUnmatched()
	t.runner.Decision.Stacks = []record.Stack{{Name: name}}
	planned := &record.Plan{Job: saved.Manifest.Job, Changes: !saved.Manifest.NoChanges, Ask: !saved.Manifest.NoChanges}
	if err := t.runner.Ledger.SavePlan(ctx, saved, planned); err != nil {
		return err
	}
	return t.runner.Ledger.Put(ctx, t.Keys().Plan(name, 1), planned)
}

func (t *Terminal) unlock(ctx context.Context, name string) error {
	if err := t.prompt.Confirm(ctx, "If its holder is still running, this can corrupt the state. Release the lock?"); err != nil {
		return err
	}
	t.runner.Decision.Stacks = []record.Stack{{Name: name, UnlockID: t.Flags.LockID}}
	return t.runner.Unlock(ctx, name)
}
