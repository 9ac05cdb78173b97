package selection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"pipeline-gen/internal/buildkite"
	"pipeline-gen/internal/decide"
	"pipeline-gen/internal/history"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/request"
)

// maxCompared bounds the commits that are compared only to give reasons.
const maxCompared = 3

func (f *finder) askDeploy(ctx context.Context) error {
	if f.findHome(ctx); f.Base != "" {
		if err := f.askBase(ctx); err != nil {
			return err
		}
		return f.askTip(ctx)
	}
	if f.inBuild() && !f.Env.IsPush() && f.facts.Requests.Only == nil && !f.checksStale() {
		f.everything(startedBy(f.Env))
	}
	if err := f.askOriginal(ctx); err != nil {
		return err
	}
	if err := f.askLedger(ctx); err != nil {
		return err
	}
	f.askOvertaken(ctx)
	if f.askLate(ctx); f.idle != "" {
		return nil
	}
	if err := f.askTip(ctx); err != nil {
		return err
	}
	f.askChanges(ctx)
	return nil
}

// mayGoBack reports whether a person can have chosen the build's commit. A push, a schedule and a build of HEAD
// want the branch's newest, and a rollback must never be an accident of timing.
func (f *finder) mayGoBack() bool {
	return f.inBuild() && (f.Env.RebuiltFromID != "" || !f.Env.IsPush() && f.Env.Source != "schedule" && f.Env.Commit != "HEAD" && !f.wasNewest)
}

// askOvertaken recognises a build of HEAD whose commit Buildkite has since filled in: no build before it had a newer one.
func (f *finder) askOvertaken(ctx context.Context) {
	ledger := f.facts.Ledger
	if ledger == nil || !f.mayGoBack() || f.tip == f.Commit || ledger.Doubt != nil {
		return
	}
	earlier := slices.DeleteFunc(append(slices.Clone(ledger.Built), ledger.Base), func(build record.Base) bool { return build.Build == 0 || build.Build >= f.Env.BuildNumber })
	f.wasNewest = len(earlier) > 0 && !slices.ContainsFunc(earlier[:min(len(earlier), 2*maxCompared)], func(build record.Base) bool {
		// A commit that cannot be found may be a newer one.
		leads, _ := f.Git.IsAncestor(ctx, build.Commit, f.Commit)
		return !leads
	})
}

// askLate recognises a build that comes after that of a newer commit. Deploying it would be
// a rollback that nobody asked for. A force push back to an older commit is asked for.
func (f *finder) askLate(ctx context.Context) {
	ledger := f.facts.Ledger
	if ledger == nil || !f.inBuild() || f.tip == f.Commit && !f.Env.IsPush() {
		return
	}
	seen := map[string]bool{f.Commit: true, "": true}
	for _, build := range append(ledger.Built[:min(len(ledger.Built), 2*maxCompared)], ledger.Base) {
		if seen[build.Commit] {
			continue
		}
		seen[build.Commit] = true
		// An error is passed over: that commit has left the branch.
		newer, _ := f.Git.IsAncestor(ctx, f.Commit, build.Commit)
		if !newer && (build.Commit != ledger.Tip.Commit || !slices.Contains(ledger.Tip.Earlier, f.Commit)) {
			continue
		}
		stays, err := f.tip == "", error(nil)
		if !stays {
			stays, err = f.Git.IsAncestor(ctx, build.Commit, f.tip)
		}
		if !f.Env.IsPush() || !stays && err == nil {
			// A build of HEAD that a newer one has overtaken is only behind. Its jobs check each item.
			f.facts.Rollback = f.facts.Rollback || f.mayGoBack() || f.Env.IsPush() && build.Build < f.Env.BuildNumber && build.Commit == ledger.Base.Commit
			continue
		}
		f.idle, f.basis = record.CameLate, fmt.Sprintf("This push came late: build %d already had the newer commit `%.12s`, so this one deploys nothing. "+
			"If that build did not finish, start a New Build. To roll back to this commit, use Rebuild.", build.Build, build.Commit)
		return
	}
}

func (f *finder) branchMayHaveMovedOn(ctx context.Context) bool {
	if f.tip != "" {
		return f.tip != f.Commit
	}
	// The checkout's copy of the branch can be of any age, so one that ends elsewhere shows nothing.
	local, _ := f.Git.BranchTip(ctx, f.DeployBranch, false)
	return local != f.Commit
}

// askTip finds the commit whose rules hold. In a terminal that is the one which is asked about.
func (f *finder) askTip(ctx context.Context) (err error) {
	switch ledger := f.facts.Ledger; {
	case !f.inBuild():
		return nil
	case f.tip != "":
		f.facts.Tip, err = f.branch.At(ctx, f.tip)
	case ledger != nil:
		f.facts.Tip, err = f.branch.Unfetched(ctx, ledger.Tip, f.Env.IsPush())
	case f.store == nil && f.Env.InJob():
		return fmt.Errorf("this job can neither fetch %s nor read earlier builds, so it cannot tell today's rules, or whether a newer commit is deployed: %w.\n"+
			"Let it fetch from origin, or give it %s", f.DeployBranch, f.notFetched, buildkite.TokenVariable)
	default:
		f.facts.Tip, err = f.branch.Unfetched(ctx, record.Tip{}, f.Env.IsPush())
	}
	if err != nil {
		return fmt.Errorf("cannot read today's rules from %s: %w.\nRetry this job", f.DeployBranch, err)
	}
	// Where the branch cannot be seen at all, a Rebuild is taken to go back.
	unseen := f.tip == "" && f.facts.Ledger == nil && f.Env.RebuiltFromID != ""
	f.facts.Rollback = f.facts.Rollback || f.mayGoBack() && (f.facts.Tip.Commit != f.Commit || unseen)
	return nil
}

// askChanges asks git why things differ from the ledger, and what the commit has deleted.
func (f *finder) askChanges(ctx context.Context) {
	ledger := f.facts.Ledger
	if ledger == nil || ledger.Base.Commit == "" {
		// Everything is selected. What this very commit has moved or deleted can still be told.
		if parents, _ := f.Project.Before(ctx, "", f.Commit, ".", false, 1); len(parents) > 0 && f.inBuild() && !f.facts.Rollback {
			if delta, err := f.Project.Compare(ctx, parents[0]); err == nil {
				delta.Images, delta.Stacks = nil, nil
				f.facts.Changes = []decide.Change{{Commit: parents[0], Delta: delta}}
			}
		}
		return
	}
	if !f.compare(ctx, ledger.Base.Commit, "") || !f.facts.Everything.IsZero() {
		return
	}
	ids, _ := decide.IDs(f.facts)
	compared := map[string]bool{ledger.Base.Commit: true, f.Commit: true, "": true}
	for _, stack := range f.facts.Graph.Stacks {
		entry := ledger.Entry(ids[stack.Name])
		_, isOwed := ledger.Owed[entry.ID]
		if entry.Fingerprint == stack.Fingerprint || isOwed || compared[entry.Commit] || f.facts.Changes[0].Delta.Stacks[stack.Name] != nil || len(f.facts.Changes) > maxCompared {
			continue
		}
		// After a failure the reason names the commit.
		compared[entry.Commit] = true
		if delta, err := f.Project.Compare(ctx, entry.Commit); err == nil {
			f.facts.Changes = append(f.facts.Changes, decide.Change{Commit: entry.Commit, Label: "what is deployed", Delta: delta})
		}
	}
}

// maxEarlier bounds how late a push can come, and still be known for that by a job which lacks the newer commit.
const maxEarlier = 30

// askEarlier returns the commits before the tip, where jobs cannot fetch. Those that a shallow clone lacks come from the ledger.
func (f *finder) askEarlier(ctx context.Context) []string {
	seen, tip := f.facts.Ledger.Tip, f.facts.Tip.Commit
	if tip == seen.Commit {
		return seen.Earlier
	}
	if f.tip != "" {
		return nil
	}
	earlier, _ := f.Project.Before(ctx, "", tip, ".", false, maxEarlier)
	if slices.Contains(earlier, seen.Commit) {
		earlier = append(earlier[:slices.Index(earlier, seen.Commit)+1], seen.Earlier...)
	}
	return earlier[:min(len(earlier), maxEarlier)]
}

// askUndone finds the waiting work that the branch has undone since the last build, for the jobs that cannot fetch.
func (f *finder) askUndone(ctx context.Context) map[record.ID]bool {
	ledger, tip := f.facts.Ledger, f.facts.Tip
	if len(ledger.Owed) == 0 || tip.Graph == nil || ledger.Tip.Commit == "" || ledger.Tip.Commit == tip.Commit {
		return nil
	}
	undone := map[record.ID]bool{}
	earlier, err := f.Project.GraphAt(ctx, ledger.Tip.Commit)
	for id := range ledger.Owed {
		if undone[id] = true; err == nil {
			item := record.Item{Kind: id.Item().Kind, Name: ledger.Tip.Wanted[id].Name}
			isUndone, err := f.branch.Undone(ctx, ledger.Entry(id).SettledAt, decide.Tip{Commit: ledger.Tip.Commit, Graph: earlier}, tip, item)
			undone[id] = isUndone || err != nil
		}
	}
	return undone
}

func startedBy(env buildkite.Env) notice.Reason {
	if env.RebuiltFromID != "" {
		return notice.Rebuild.With(env.RebuiltFromNumber)
	}
	return cmp.Or(map[string]notice.Reason{
		"ui": notice.StartedByHand.With(), "api": notice.StartedByAPI.With(),
		"schedule": notice.Scheduled.With(), "trigger_job": notice.Triggered.With(),
	}[env.Source], notice.NoPush.With())
}

// askOriginal finds the images that a Rebuild must bring back. Selecting more
// would not make up for not knowing them, so a failure here is an error.
func (f *finder) askOriginal(ctx context.Context) (err error) {
	if f.Env.RebuiltFromID == "" || len(f.facts.Graph.Images) == 0 {
		return nil
	}
	var original *history.Past
	// With the ledger in S3, a deploy spends none of the API's few requests.
	asksAPI := f.History != nil && (!f.home.InS3() || !f.Env.InJob())
	if asksAPI {
		original, err = f.History.Past(ctx, f.Env.RebuiltFromNumber)
	}
	if (!asksAPI || err != nil) && f.Env.InJob() {
		records := record.Reader{Keys: f.Keys, BuildID: f.Env.RebuiltFromID, Get: func(key string) (string, error) {
			return f.MetaData(ctx, f.Env.RebuiltFromID, key)
		}}
		var agentErr error
		// After the API has failed, "not set" proves nothing: the agent also says that of a build that it may not read.
		if original, agentErr = history.ReadPast(records, f.Env.RebuiltFromNumber); original != nil {
			err = nil
		}
		err = errors.Join(err, agentErr)
	}
	if err != nil {
		return fmt.Errorf("cannot read which images build %d had: %w.\nRetry this job", f.Env.RebuiltFromNumber, err)
	}
	if original != nil && original.Decision.Idle == record.NothingStale {
		return fmt.Errorf("build %d found no stale image and deployed nothing, so it has no AMIs to go back to.\nTo roll back, Rebuild the last build that deployed before it. To check again, start a New Build with %s=stale",
			original.Number, request.RefreshVariable)
	}
	f.facts.Original = original.Had
	return nil
}
