package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"pipeline-gen/internal/buildkite"
	"pipeline-gen/internal/bundle"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/request"
)

// ErrSuperseded is an item that a newer deploy build has taken over.
var ErrSuperseded = errors.New("superseded")

// Claim is this build's claim on one item. It is empty until TakeOver, unless an earlier job of the build stored one.
type Claim struct {
	record.Claim
	ledger *Ledger
	item   record.Item
}

// Claim reads this build's claim on an item.
func (l *Ledger) Claim(ctx context.Context, item record.Item) (*Claim, error) {
	claim := &Claim{ledger: l, item: item}
	own, err := l.Records(ctx).Claim(item)
	if own != nil {
		claim.Claim = *own
	}
	return claim, err
}

// TakeOver fails if a newer build has a claim on the item, or a freeze that this one does not know of. Otherwise it carries on from the newest one.
func (c *Claim) TakeOver(ctx context.Context) error {
	l, name := c.ledger, c.item.Name
	if l.History == nil {
		if l.NeedsHistory {
			return fmt.Errorf("%s: this job has no %s, though the generate step had one, so it cannot tell whether a newer build has taken over.\n"+
				"Nothing was changed. Give this job's agent the token, and retry it", name, buildkite.TokenVariables)
		}
		return nil
	}
	standing, err := l.History.Standing(ctx, c.item)
	switch newest := standing.Claim; {
	case err != nil:
		return fmt.Errorf("%s: cannot tell whether a newer build has taken it over: %w.\nNothing was changed. Retry this job", name, err)
	case standing.FrozenBy > l.Env.BuildNumber && l.Frozen[name] != standing.Frozen:
		return fmt.Errorf("%s: %w by build %d, which is newer and has frozen it: %s.\n"+
			"Nothing was changed, and the change is carried until `frozen` is removed. For a hotfix, start a build with %s=%[1]s", name, ErrSuperseded, standing.FrozenBy, standing.Frozen, request.OnlyVariable)
	case newest == nil:
	case newest.Build.Number > l.Env.BuildNumber:
		return fmt.Errorf("%s: %w by build %d, which is newer and has already %s it.\n"+
			"Nothing was changed, and that build carries the rest. To go back to this commit, use Rebuild", name, ErrSuperseded, newest.Build.Number, newest.Phase)
	case c.Phase == "":
		c.Claim = *newest
	}
	return nil
}

// Inherit takes the last apply from the claim that a renamed stack had under its earlier name.
func (c *Claim) Inherit(ctx context.Context, was string) error {
	if was == "" || c.ledger.History == nil || c.LastApply != nil {
		return nil
	}
	standing, err := c.ledger.History.Standing(ctx, record.StackItem(was))
	if standing.Claim != nil {
		c.LastApply = standing.Claim.LastApply
	}
	return err
}

// NewPlan starts the record of a plan that is made under this claim.
func (c *Claim) NewPlan() *record.Plan {
	return &record.Plan{Job: c.ledger.Env.JobID, LastStart: c.LastStart, HasToken: c.ledger.History != nil}
}

// HasApplied reports whether Terraform has already applied a plan, so that at most its checks remain.
func (c *Claim) HasApplied(planned *record.Plan) bool {
	return c.Plan == planned.Job && (c.Phase == record.Applied || c.Phase == record.Settled)
}

// RequireFresh refuses a plan if an apply has started since it was made.
func (c *Claim) RequireFresh(planned *record.Plan) error {
	if planned.HasToken != (c.ledger.History != nil) {
		return fmt.Errorf("%s: only one of its plan and apply jobs has %s, so they cannot tell whether the plan is stale.\nNothing was changed. Give both the token, and start a new build", c.item.Name, buildkite.TokenVariable)
	}
	if !c.HasApplied(planned) && c.LastStart != planned.LastStart {
		return fmt.Errorf("%s: %w: an apply of this stack has started since it was made", c.item.Name, bundle.ErrStale)
	}
	return nil
}

// StartApply comes before Terraform's first side effect.
func (c *Claim) StartApply(ctx context.Context, planned *record.Plan, before record.State) error {
	c.Outputs = nil
	c.LastStart, c.Plan, c.StateBefore, c.State = c.ledger.Env.JobID, planned.Job, &before, &before
	return c.store(ctx, record.Started)
}

// EndApply comes when Terraform has stopped. done is nil if it failed, and after is nil if the state cannot be read.
func (c *Claim) EndApply(ctx context.Context, after *record.State, done *record.Apply) error {
	if done == nil {
		c.State = cmp.Or(after, c.StateBefore)
		return c.store(ctx, record.Started)
	}
	c.State, c.LastApply = after, done
	return c.store(ctx, record.Applied)
}

// StartPublish comes before the first tag is moved. It leaves in Replaces all that may still have the tag.
func (c *Claim) StartPublish(ctx context.Context, amis []record.AMI) error {
	previous := c.AMIs
	// A publish that died may have left the tag on the set before it too.
	if c.Phase == record.Started {
		previous = slices.Concat(previous, c.Replaces)
	}
	slices.SortFunc(previous, func(a, b record.AMI) int { return cmp.Compare(a.ID, b.ID) })
	c.AMIs, c.Replaces = amis, slices.Compact(previous)
	return c.store(ctx, record.Started)
}

// Settle says that the item matches this build's commit.
func (c *Claim) Settle(ctx context.Context) error { return c.store(ctx, record.Settled) }

// SettleUnchanged settles a stack that needs no apply. state is nil when it was not read.
func (c *Claim) SettleUnchanged(ctx context.Context, state *record.State) error {
	c.Outputs = c.Unmoved(state)
	c.StateBefore, c.Plan, c.State = nil, "", cmp.Or(state, c.State)
	return c.Settle(ctx)
}

func (c *Claim) store(ctx context.Context, phase record.Phase) error {
	l := c.ledger
	// The marker, which the API can filter on, goes first: a claim that other builds cannot find would bar nobody.
	if c.Build.Number != l.Env.BuildNumber {
		if err := l.Store.Set(ctx, l.Keys.Marker(c.item), record.MarkerValue); err != nil {
			return err
		}
	}
	c.Phase, c.Build = phase, l.Build()
	return l.Put(ctx, l.Keys.Claim(c.item), c.Claim)
}

// Unsettled is a stack that must wait, since this build has not settled an item that comes before it.
type Unsettled struct {
	Stack  string
	Before record.Item
}

func (u *Unsettled) Error() string {
	return fmt.Sprintf("%s: it comes after %s %s, which this build has not settled.\nFinish that, then retry this job", u.Stack, u.Before.Kind, u.Before.Name)
}

// RequireSettled fails unless this build has settled all of before. Step
// dependencies should ensure that already, but Buildkite does not document all that they rest on.
func (l *Ledger) RequireSettled(ctx context.Context, name string, before []record.Item) error {
	for _, item := range before {
		claim, err := l.Records(ctx).Claim(item)
		if err != nil {
			return err
		}
		if !claim.IsSettled() {
			return &Unsettled{name, item}
		}
	}
	return nil
}
