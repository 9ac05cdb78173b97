package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"

	"pipeline-gen/internal/buildkite"
	"pipeline-gen/internal/decide"
	"pipeline-gen/internal/history"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
)

// Selection is what the flags of generate and explain say.
type Selection struct {
	Branch string
	// Base, when set, is the one commit to compare with; history is not asked.
	Base string
	All  bool
}

// inquiry gathers the facts for one decision.
type inquiry struct {
	*Job
	Selection
	facts    decide.Facts
	basis    string
	rollback bool
	// tip is the deploy branch's commit; empty unless it was fetched.
	tip string
	// late says why a push deploys nothing; empty when it does.
	late string
}

// Decide asks git and history, and selects. It changes nothing.
func (j *Job) Decide(ctx context.Context, selection Selection) (*record.Decision, error) {
	g, err := j.Project.Graph()
	if err != nil {
		return nil, err
	}
	q := &inquiry{Job: j, Selection: selection, facts: decide.Facts{Graph: g, BuildID: cmp.Or(j.Env.BuildID, "terminal")}}
	if q.facts.Requests, err = decide.ReadRequests(j.Getenv, g); err != nil {
		return nil, err
	}
	if q.facts.Kind, err = q.kind(ctx); err != nil {
		return nil, err
	}
	if selection.All {
		q.everything(notice.AllGiven.With())
	}
	switch {
	case q.facts.Kind == record.Drift:
		q.everything(notice.DriftCheck.With())
	case selection.Base != "":
		err = q.askBase(ctx)
	case q.facts.Kind == record.Deploy:
		err = q.askDeploy(ctx)
	default:
		q.askPreview(ctx)
	}
	// A cancel would otherwise read as doubt, and be recorded.
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}

	if q.late != "" {
		return &record.Decision{Kind: record.Preview, Late: true, Commit: j.Commit, Root: j.root(), Basis: q.late}, nil
	}

	decision := decide.Decide(q.facts)
	decision.Root = j.root()
	decision.Commit, decision.Basis, decision.Rollback = j.Commit, q.basis, q.rollback
	decision.Fork, decision.OneOff = j.Env.Fork, selection.Base != "" && decision.Kind == record.Deploy
	decision.HasToken = j.History != nil
	if !q.facts.Everything.IsZero() {
		decision.Basis = "Everything is selected, because " + q.facts.Everything.Text + "."
	}
	// Whoever pushed a merge is seldom its author; whoever starts a build by hand is its proposer.
	author, _ := j.Git.Author(j.Commit)
	if decision.Proposer = cmp.Or(j.Env.Creator, author); j.Env.IsPush() {
		decision.Proposer = cmp.Or(author, j.Env.Creator)
	}
	return decision, nil
}

func (q *inquiry) everything(why notice.Reason) { q.facts.Everything = cmp.Or(q.facts.Everything, why) }

func (q *inquiry) warn(kind notice.WarningKind, args ...any) {
	q.facts.Warnings = append(q.facts.Warnings, kind.With(args...))
}

// doubt selects everything, and says what could not be found out.
func (q *inquiry) doubt(why notice.Reason, cause error) {
	q.everything(why)
	q.warn(notice.Doubt, why, cause)
}

// inBuild reports whether Buildkite describes a build, rather than flags.
func (q *inquiry) inBuild() bool { return q.Env.Branch != "" }

func (q *inquiry) kind(ctx context.Context) (record.Kind, error) {
	switch {
	case q.facts.Requests.Drift:
		return record.Drift, nil
	case !q.onDeployBranch(q.Branch), q.Env.InJob() && q.Env.Branch != q.Branch:
		return record.Preview, nil
	case !q.inBuild():
		return record.Deploy, nil
	}
	on, err := q.commitIsOnBranch(ctx)
	if err != nil {
		return "", fmt.Errorf("cannot tell whether commit %.12s is on %s: %w.\nLet this job fetch from origin, then retry it", q.Commit, q.DeployBranch, err)
	}
	if !on {
		q.warn(notice.NotOnBranch, q.Commit, q.DeployBranch)
		return record.Preview, nil
	}
	return record.Deploy, nil
}

// commitIsOnBranch checks, because anyone who can start a build can name any branch and any commit.
func (q *inquiry) commitIsOnBranch(ctx context.Context) (bool, error) {
	contains := func(fetch bool) (bool, error) {
		tip, err := q.Git.BranchTip(ctx, q.DeployBranch, fetch)
		if err != nil {
			return false, err
		}
		if fetch {
			q.tip = tip
		}
		return q.Git.IsAncestor(ctx, q.Commit, tip)
	}
	known, _ := contains(false)
	if known && q.Env.IsPush() {
		return true, nil
	}
	on, err := contains(true)
	// A push vouches for its branch, which a pull request's webhook does not.
	if err != nil && (known || q.Env.IsPush() && !q.Env.PullRequest) {
		return true, nil
	}
	return on, err
}

// compare adds what differs from one commit, and reports whether it could.
func (q *inquiry) compare(ctx context.Context, commit, label string) bool {
	delta, err := q.Project.Compare(ctx, commit)
	if err != nil {
		q.doubt(notice.CommitUnreadable.With(commit), err)
		return false
	}
	q.facts.Changes = append(q.facts.Changes, decide.Change{Commit: commit, Label: label, Delta: delta})
	return true
}

// commitLike matches a revision that can be right and yet out of reach, as after a force push.
var commitLike = regexp.MustCompile(`^[0-9a-fA-F]{7,}$|[~^]`)

func (q *inquiry) askBase(ctx context.Context) error {
	base, err := q.Git.Resolve(ctx, q.Base)
	switch {
	case err == nil:
		q.basis = fmt.Sprintf("Compared with commit `%.12s`.", base)
		q.compare(ctx, base, "")
	case q.inBuild() || commitLike.MatchString(q.Base):
		q.doubt(notice.BaseNotFound.With(q.Base), err)
	default:
		return fmt.Errorf("--base names %q, which is no branch or tag here.\nCheck its spelling, or pass --all to select everything", q.Base)
	}
	return nil
}

func (q *inquiry) askDeploy(ctx context.Context) error {
	if q.inBuild() && !q.Env.IsPush() {
		q.everything(startedBy(q.Env))
	}
	// The base may not show it: it can be unknown, or the same rollback left unapproved.
	q.rollback = q.inBuild() && !q.Env.IsPush() && q.Commit != q.tip && (q.tip != "" || q.Env.RebuiltFromID != "")
	if err := q.askOriginal(ctx); err != nil {
		return err
	}
	if q.History == nil {
		if q.Getenv(buildkite.TokenVariable) != "" && !q.inBuild() {
			q.everything(notice.NoPipeline.With())
		}
		q.everything(notice.NoToken.With(buildkite.TokenVariable))
		if q.inBuild() {
			q.warn(notice.NoOrdering, buildkite.TokenVariable)
		}
		return nil
	}
	deploys, err := q.History.Deploys(ctx, q.DeployBranch, q.Env.BuildNumber)
	if err != nil {
		if q.isPush() && q.branchHasMovedOn(ctx) {
			return fmt.Errorf("%s has moved past this commit, and earlier builds cannot be read to tell whether they have deployed a newer one: %w.\nRetry this job, or leave it to the newer commit's build", q.DeployBranch, err)
		}
		q.doubt(notice.HistoryUnreadable.With(), err)
		return nil
	}
	if q.isPush() {
		if q.late = q.whyLate(ctx, deploys.Earlier); q.late != "" {
			return nil
		}
	}
	q.facts.Deploys = deploys
	base := deploys.Base
	if base == nil {
		q.everything(notice.NoBase.With())
		return nil
	}
	if root := base.Decision.Root; root != "" && root != q.root() {
		q.everything(notice.ProjectMoved.With(base.Build.Number))
		q.warn(notice.OtherRoot, base.Build.Number, q.Keys.Project, root, q.root())
	}

	q.basis = fmt.Sprintf("Compared with build %d, at commit `%.12s`.", base.Build.Number, base.Decision.Commit)
	if q.compare(ctx, base.Decision.Commit, "") && base.Decision.Commit != q.Commit {
		behind, err := q.Git.IsAncestor(ctx, q.Commit, base.Decision.Commit)
		q.rollback = q.rollback || behind || err != nil && q.Env.RebuiltFromID != ""
	}
	// Any of these may still run, so whatever it could change must be claimed by this build.
	compared := map[string]bool{base.Decision.Commit: true, q.Commit: true}
	for _, build := range deploys.Since {
		if !build.IsPush() || build.OneOff {
			q.everything(notice.UnrecordedBuild.With(build.Number))
		}
		if q.facts.Everything.IsZero() && !compared[build.Commit] {
			compared[build.Commit] = true
			q.compareUnrecorded(ctx, build)
		}
	}
	return nil
}

func (q *inquiry) isPush() bool { return q.inBuild() && q.Env.IsPush() }

// whyLate recognises a webhook that came after that of a newer commit. Deploying it would
// be a rollback that nobody asked for. A force push back to an older commit is not one.
func (q *inquiry) whyLate(ctx context.Context, earlier []buildkite.Build) string {
	seen := map[string]bool{q.Commit: true, "HEAD": true, "": true}
	for _, build := range earlier {
		if seen[build.Commit] {
			continue
		}
		seen[build.Commit] = true
		// A commit that cannot be had is not on the branch, or else is doubt when it is compared.
		if newer, _ := q.Git.IsAncestor(ctx, q.Commit, build.Commit); !newer {
			continue
		}
		if tip, err := q.Git.BranchTip(ctx, q.DeployBranch, true); err == nil {
			if stays, err := q.Git.IsAncestor(ctx, build.Commit, tip); !stays && err == nil {
				continue
			}
		}
		return fmt.Sprintf("This push came late: build %d already had the newer commit `%.12s`, so this one deploys nothing. "+
			"If that build did not finish, start a New Build. To roll back to this commit, use Rebuild.", build.Number, build.Commit)
	}
	return ""
}

func (q *inquiry) branchHasMovedOn(ctx context.Context) bool {
	tip, err := q.Git.BranchTip(ctx, q.DeployBranch, true)
	if err != nil {
		tip, err = q.Git.BranchTip(ctx, q.DeployBranch, false)
	}
	if err != nil || tip == q.Commit {
		return false
	}
	behind, _ := q.Git.IsAncestor(ctx, q.Commit, tip)
	return behind
}

func (q *inquiry) compareUnrecorded(ctx context.Context, build history.Unrecorded) {
	if build.Commit == "HEAD" || build.Commit == "" {
		q.everything(notice.UnrecordedCommit.With(build.Number))
		return
	}
	q.compare(ctx, build.Commit, fmt.Sprintf("build %d, which left no record", build.Number))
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
func (q *inquiry) askOriginal(ctx context.Context) (err error) {
	if q.Env.RebuiltFromID == "" || len(q.facts.Graph.Images) == 0 {
		return nil
	}
	if q.History != nil {
		if q.facts.Original, err = q.History.Build(ctx, q.Env.RebuiltFromNumber); err == nil {
			return nil
		}
	}
	if q.Env.InJob() {
		original := record.Reader{Keys: q.Keys, BuildID: q.Env.RebuiltFromID, Get: func(key string) (string, error) {
			return q.Agent.Get(ctx, q.Env.RebuiltFromID, key)
		}}
		var agentErr error
		q.facts.Original, agentErr = history.ReadImages(original, record.BuildRef{Number: q.Env.RebuiltFromNumber})
		// The agent also answers "not set" for a build that it may not read.
		if agentErr == nil && (q.facts.Original != nil || err == nil) {
			return nil
		}
		err = errors.Join(err, agentErr)
	}
	if err != nil {
		return fmt.Errorf("cannot read which images build %d had: %w.\nRetry this job", q.Env.RebuiltFromNumber, err)
	}
	return nil
}

func (q *inquiry) askPreview(ctx context.Context) {
	if !q.facts.Everything.IsZero() {
		return
	}
	target := cmp.Or(q.Env.TargetBranch, q.DeployBranch)
	if err := q.compareWithTarget(ctx, target); err != nil {
		q.doubt(notice.MergeBaseNotFound.With(target), err)
	}
	if q.History == nil || len(q.facts.Graph.Images) == 0 {
		return
	}
	// On a preview, history only saves jobs and supplies links.
	var err error
	if q.facts.LastPreview, err = q.History.LastPreview(ctx, q.Branch, q.Env.BuildNumber, q.Env.Fork); err == nil {
		q.facts.Deploys, err = q.History.Deploys(ctx, q.DeployBranch, q.Env.BuildNumber)
	}
	if err != nil {
		q.warn(notice.NoPreviewHistory, err)
	}
}

// compareWithTarget compares with the merge base. Where origin cannot be asked, the checkout's copy of
// the target may be old, so the true merge base may be any commit since: none of those may hide a change.
func (q *inquiry) compareWithTarget(ctx context.Context, target string) (err error) {
	var tip string
	var notFetched error
	if q.Env.TargetCommit != "" {
		tip, err = q.Git.Resolve(ctx, q.Env.TargetCommit)
	} else if tip, notFetched = q.Git.BranchTip(ctx, target, true); notFetched != nil {
		if tip, err = q.Git.BranchTip(ctx, target, false); err != nil {
			return notFetched
		}
	}
	if err != nil {
		return err
	}
	base, err := q.Git.MergeBase(ctx, q.Commit, tip)
	if err != nil {
		return err
	}
	q.basis = fmt.Sprintf("Compared with commit `%.12s`, the merge base with `%s`.", base, target)
	// In a terminal, that copy is the one which the user sees.
	if !q.compare(ctx, base, "") || notFetched == nil || !q.Env.InJob() {
		return nil
	}
	q.basis = fmt.Sprintf("Compared with commit `%.12s`, the merge base with the checkout's own copy of `%s`, since this job cannot fetch.", base, target)
	if base == q.Commit {
		// The branch may have been reset since.
		return notFetched
	}
	undone, err := q.Project.UndoneSince(ctx, base)
	if err != nil {
		return errors.Join(notFetched, err)
	}
	for _, commit := range undone {
		q.compare(ctx, commit, fmt.Sprintf("commit %.12s, which may be the merge base", commit))
	}
	return nil
}
