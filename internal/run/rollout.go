package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"pipeline-gen/internal/decide"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/pipeline"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/request"
	"pipeline-gen/internal/rollout"
	"pipeline-gen/internal/shell"
	"pipeline-gen/internal/stack"
)

// An apply that starts an instance refresh leaves its stack rolling out, and gives up its concurrency group. One job then
// follows the refresh, outside the group, and changes nothing. Another, inside it, judges the hosts, verifies and settles.

const (
	pollEvery = 15 * time.Second
	// maxFailedLooks is how many in a row may fail before following gives up.
	maxFailedLooks = 8
)

// Unsettled is a failure that came after the change was made, so the change is live.
type Unsettled struct {
	// Status says whether the rollout failed, or a check.
	Status record.Status
	Err    error
}

func (u *Unsettled) Error() string { return u.Err.Error() }
func (u *Unsettled) Unwrap() error { return u.Err }

// Follow waits until no refresh of a stack is under way, and shows how far they are.
func (r *Runner) Follow(ctx context.Context, name string) error {
	task := r.Decision.On(record.StackItem(name))
	entry, err := r.rollingOut(ctx, task)
	if entry == nil {
		return err
	}
	return r.withCode(ctx, task, func(there *Runner, target *graph.Stack) error {
		return there.Stacks.Conclude(ctx, target, func(look rollout.Look) (bool, error) {
			_, err := r.await(ctx, task, look, entry.Hosts)
			return false, err
		})
	})
}

// rollingOut returns the entry that this build has left rolling out, or nil.
func (r *Runner) rollingOut(ctx context.Context, task record.Task) (*record.Entry, error) {
	if !r.deploys() || !task.Plans() {
		return nil, r.errNotDeploying("follow", task.Name)
	}
	entry, err := r.Ledger.Seen(ctx, task.ID)
	if err == nil && entry.Phase == record.RollingOut && (entry.Build.Number == r.Ledger.Env.BuildNumber || !r.Ledger.Env.InJob()) {
		return &entry, nil
	} else if err == nil {
		fmt.Fprintf(r.Log, "%s has no rollout to follow.\n", task.Name)
	}
	return nil, err
}

func (r *Runner) await(ctx context.Context, task record.Task, look rollout.Look, hosts record.Hosts) (rollout.Verdict, error) {
	shown, failures := "", 0
	for {
		verdict, err := rollout.Check(ctx, look, hosts.Rollouts, hosts.Failure != "")
		switch {
		case err != nil:
			if failures++; failures == maxFailedLooks || ctx.Err() != nil {
				return verdict, err
			}
			fmt.Fprintf(r.Log, "Will ask again: %v\n", err)
		case verdict.Standing != rollout.UnderWay:
			return verdict, nil
		case verdict.Text != shown:
			shown = verdict.Text
			fmt.Fprintf(r.Log, "%s: %s.\n", task.Name, shown)
			r.Reporter.Progress(ctx, task.Item(), record.Progress{Status: record.StatusRollingOut, Note: shown})
			fallthrough
		default:
			failures = 0
		}
		if err := r.Sleep(ctx, pollEvery); err != nil {
			return verdict, err
		}
	}
}

// Settle judges the hosts of a stack that is rolling out, runs its verify checks, and settles it.
func (r *Runner) Settle(ctx context.Context, name string, attempt int) error {
	task := r.Decision.On(record.StackItem(name))
	own, err := r.rollingOut(ctx, task)
	if own == nil {
		return err
	}
	j, err := r.begin(ctx, task)
	if err != nil {
		return err
	}
	if j.Goal = append([]string{}, own.Goal...); j.Entry.LastStart != own.LastStart || j.Entry.Fingerprint != task.Fingerprint {
		return fmt.Errorf("%s: %w, since %s has applied something else meanwhile.\nThat settles the stack in its place", name, decide.ErrSuperseded, j.Entry.Writer())
	}
	if err := j.CheckNewerWork(); err != nil {
		return err
	}
	return r.conclude(ctx, j, attempt+1)
}

// rollOut says that a stack is rolling out, and leaves the rest to later steps where it can.
func (r *Runner) rollOut(ctx context.Context, j *attempt, attempt int) error {
	if j.turn.Phase != record.RollingOut {
		if err := j.turn.Write(ctx, record.RollingOut); err != nil {
			return err
		}
	}
	if later, err := r.followLater(ctx, j.Task, attempt); later || err != nil {
		return err
	}
	return r.conclude(ctx, j, attempt)
}

func (r *Runner) followLater(ctx context.Context, task record.Task, attempt int) (bool, error) {
	if r.FollowLater == nil {
		return false, nil
	}
	later, err := r.FollowLater(ctx, task, attempt)
	if later && err == nil {
		r.Reporter.Progress(ctx, task.Item(), record.Progress{Status: record.StatusRollingOut})
	}
	return later, err
}

// conclude settles a stack that is rolling out, or fails it, or has it followed further.
func (r *Runner) conclude(ctx context.Context, j *attempt, attempt int) error {
	task, turn, isLeft := j.Task, j.turn, false
	err := r.withCode(ctx, task, func(there *Runner, target *graph.Stack) error {
		return there.Stacks.Conclude(ctx, target, func(look rollout.Look) (bool, error) {
			verdict, err := rollout.Check(ctx, look, turn.Rollouts, turn.Failure != "")
			if err != nil || verdict.Standing == rollout.UnderWay {
				if err == nil {
					if isLeft, err = r.followLater(ctx, task, attempt); isLeft || err != nil {
						return false, err
					}
				}
				if verdict, err = r.await(ctx, task, look, turn.Hosts); err != nil {
					return false, fmt.Errorf("%w.\nThe rollout goes on. Run this again to follow it", err)
				}
			}
			if verdict.Standing == rollout.Failed {
				return false, &Unsettled{Status: record.StatusRolloutFailed, Err: errors.New(verdict.Text)}
			}
			if verdict.Standing == rollout.Unproven {
				turn.Unproven = verdict.Text
			}
			fmt.Fprintf(r.Log, "%s: %s.\n", task.Name, verdict.Text)
			r.Reporter.Progress(ctx, task.Item(), record.Progress{Status: record.StatusRollingOut, Note: verdict.Text})
			return true, nil
		})
	})
	if err != nil || isLeft {
		return r.failAfterApply(ctx, j, err)
	}
	if err := r.settle(ctx, j); err != nil {
		return err
	}
	r.Reporter.Progress(ctx, task.Item(), record.Progress{Status: record.StatusApplied})
	if turn.LastApply != nil {
		r.Reporter.Applied(ctx, task.Name, *turn.LastApply, turn.Unproven)
	}
	return nil
}

// failAfterApply records that a stack's rollout or checks have failed, and marks the images that it was trying.
// Any other error, or none, is returned as it is.
func (r *Runner) failAfterApply(ctx context.Context, j *attempt, err error) error {
	unsettled, ofRollout := errors.AsType[*Unsettled](err)
	if ctx.Err() != nil || !ofRollout && !errors.Is(err, stack.ErrCheckFailed) {
		return err
	}
	turn, status := j.turn, record.StatusCheckFailed
	if turn.Failure = "a check after its apply has failed"; ofRollout {
		status, turn.Failure = unsettled.Status, unsettled.Error()
		err = fmt.Errorf("%w.\nThe stack is not settled, so what comes after it waits. It settles once its hosts are right: start a new instance refresh, and run this again", err)
	}
	if back := r.wayBack(j); back != "" {
		err = fmt.Errorf("%w.\nTo go back, %s", err, back)
	}
	err = errors.Join(err, turn.Write(ctx, turn.Phase))
	if markErr := r.markImages(ctx, j, turn.Trying, true); markErr != nil {
		err = fmt.Errorf("%w.\n%s", err, notice.NotMarkedFailed.With(markErr))
	}
	return &Unsettled{Status: status, Err: err}
}

// wayBack applies the earlier AMI again. A refresh's own rollback would go back to the version that the group now names, which is the bad one.
func (r *Runner) wayBack(j *attempt) string {
	var ways []string
	if build := j.turn.SettledBy; build > 0 {
		ways = append(ways, fmt.Sprint("Rebuild build ", build))
	}
	images := j.Task.Sources(record.Image)
	if was := j.turn.Lingers; len(images) == 1 && len(was) == 1 && len(j.turn.Trying) > 0 {
		ways = append(ways, fmt.Sprintf("run `%s --ami %s && %s`", pipeline.Command("", pipeline.ImagePublish, images[0], 1), was[0], pipeline.Command("", pipeline.Apply, j.Task.Name, 1)))
	} else if commit := j.turn.SettledAt; commit != "" && commit != r.Commit && len(j.turn.Trying) == 0 {
		ways = append(ways, fmt.Sprintf("start a build of commit %.12s with %s=%s", commit, request.OnlyVariable, shell.Join(j.Task.Name)))
	}
	return strings.Join(ways, ", or ")
}

func (r *Runner) markImages(ctx context.Context, j *attempt, ids []string, failed bool) error {
	if len(ids) == 0 {
		return nil
	}
	images, err := r.Images()
	if err != nil {
		return err
	}
	return images.MarkFailed(ctx, ids, j.Task.ID.Item().Name, failed)
}

// settle says that a stack matches its task. An image that failed there has now passed.
func (r *Runner) settle(ctx context.Context, j *attempt) error {
	turn := j.turn
	if turn.Failure != "" {
		if err := r.markImages(ctx, j, among(turn.Trying, turn.Launched), false); err != nil {
			fmt.Fprintf(r.Log, "Could not take the mark of its failure off its images: %v\n", err)
		}
	}
	if turn.Unproven == "" {
		turn.Lingers = nil
	}
	turn.Rollouts, turn.Trying, turn.Failure = nil, nil, ""
	return turn.Settle(ctx)
}

// hostsAfter is how a stack's hosts stand once a plan has been applied.
func hostsAfter(entry record.Entry, planned *record.Plan) record.Hosts {
	hosts := record.Hosts{Rollouts: entry.RolloutsAfter(planned.Groups), Unproven: entry.Unproven}
	hosts.Trying = without(planned.Launched, without(entry.Launched, entry.Trying))
	hosts.Lingers = without(slices.Compact(slices.Sorted(slices.Values(slices.Concat(entry.Launched, entry.Lingers)))), planned.Launched)
	if len(hosts.Rollouts) > 0 || !slices.Equal(entry.Launched, planned.Launched) {
		hosts.Unproven = planned.KeepsOld
	}
	return hosts
}

// keepsOld returns the first of a plan's warnings that its hosts will not take the new image.
func keepsOld(plan *stack.Plan) (text string) {
	for _, warning := range plan.Warnings {
		if slices.Contains([]notice.WarningKind{notice.NoInstanceRefresh, notice.RefreshWillNotStart, notice.ImageIgnored}, warning.Kind) {
			text = cmp.Or(text, strings.TrimSuffix(warning.Text, "."))
		}
	}
	return text
}

func without(ids, others []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return slices.Contains(others, id) })
}

func among(ids, others []string) []string { return without(ids, without(ids, others)) }
