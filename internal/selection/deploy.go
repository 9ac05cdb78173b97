package selection

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"pipeline-gen/internal/buildkite"
	"pipeline-gen/internal/config"
	"pipeline-gen/internal/history"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
)

func (f *finder) askDeploy(ctx context.Context) error {
	if f.inBuild() && !f.Env.IsPush() && f.facts.Requests.Only == nil && !f.checksStale() {
		f.everything(startedBy(f.Env))
	}
	// A build that no push started, of a commit behind the branch's tip, is a rollback. Comparing with the
	// base is not enough to tell: there may be none, or it may be this same rollback, left unapproved.
	f.rollback = f.inBuild() && !f.Env.IsPush() && f.Commit != f.tip && (f.tip != "" || f.Env.RebuiltFromID != "")
	if err := f.askOriginal(ctx); err != nil {
		return err
	}
	if f.History == nil {
		if token, _ := buildkite.Token(f.Getenv); token != "" && !f.inBuild() {
			f.everything(notice.NoPipeline.With())
		}
		f.everything(notice.NoToken.With(buildkite.TokenVariables))
		if f.inBuild() {
			f.blind = true
			f.warn(notice.NoOrdering, buildkite.TokenVariable)
		}
		return nil
	}
	deploys, err := f.History.Deploys(ctx, f.DeployBranch, f.Env.BuildNumber)
	if err != nil {
		if f.isPush() && f.branchMayHaveMovedOn(ctx) {
			return fmt.Errorf("%s may have moved past this commit, and earlier builds cannot be read to tell whether they have deployed a newer one: %w.\nRetry this job, or leave it to the newer commit's build", f.DeployBranch, err)
		}
		f.doubt(notice.HistoryUnreadable.With(), err)
		return nil
	}
	if f.isPush() {
		if f.late = f.whyLate(ctx, deploys.Earlier); f.late != "" {
			return nil
		}
	}
	f.facts.Deploys = deploys
	f.askUnseen(ctx)
	base := deploys.Base
	if base == nil {
		f.everything(notice.NoBase.With())
		return nil
	}
	if root := base.Decision.Root; root != "" && root != f.Root {
		f.everything(notice.ProjectMoved.With(base.Build.Number))
		f.warn(notice.OtherRoot, base.Build.Number, f.Keys.Project, root, f.Root)
	}

	f.basis = fmt.Sprintf("Compared with build %d, at commit `%.12s`.", base.Build.Number, base.Decision.Commit)
	if f.compare(ctx, base.Decision.Commit, "") && base.Decision.Commit != f.Commit {
		behind, err := f.Git.IsAncestor(ctx, f.Commit, base.Decision.Commit)
		f.rollback = f.rollback || behind || err != nil && f.Env.RebuiltFromID != ""
	}
	// A build that left no record may still run. Select whatever it could change, so that this build's claims bar it.
	compared := map[string]bool{base.Decision.Commit: true, f.Commit: true}
	for _, build := range deploys.Since {
		if build.Only != nil {
			continue
		}
		if !build.IsPush() || build.OneOff {
			f.everything(notice.UnrecordedBuild.With(build.Number))
		}
		if compared[build.Commit] {
			continue
		}
		if compared[build.Commit] = true; f.facts.Everything.IsZero() {
			f.compareUnrecorded(ctx, build)
		} else if build.HasCommit() {
			f.askLastCommit(ctx, build.Commit)
		}
	}
	f.askFreezes(ctx)
	return nil
}

// askFreezes reads the configuration of each push that left no record, to tell whether it knows of a freeze.
func (f *finder) askFreezes(ctx context.Context) {
	if len(f.facts.Deploys.Base.Decision.Frozen) == 0 {
		return
	}
	f.facts.Configs = map[int]*config.Config{}
	for _, build := range f.facts.Deploys.Since {
		if build.Only == nil && build.IsPush() && build.HasCommit() {
			// Without it, that build is taken to know of none.
			f.facts.Configs[build.Number], _ = f.Project.ConfigAt(ctx, build.Commit)
		}
	}
}

func (f *finder) isPush() bool { return f.inBuild() && f.Env.IsPush() }

// whyLate recognises a webhook that came after that of a newer commit. Deploying it would
// be a rollback that nobody asked for. A force push back to an older commit is not one.
func (f *finder) whyLate(ctx context.Context, earlier []buildkite.Build) string {
	seen := map[string]bool{f.Commit: true, "HEAD": true, "": true}
	for _, build := range earlier {
		if seen[build.Commit] {
			continue
		}
		seen[build.Commit] = true
		// An error is passed over: either that commit has left the branch, or comparing with it fails later and selects everything.
		if newer, _ := f.Git.IsAncestor(ctx, f.Commit, build.Commit); !newer {
			continue
		}
		if tip, err := f.Git.BranchTip(ctx, f.DeployBranch, true); err == nil {
			if stays, err := f.Git.IsAncestor(ctx, build.Commit, tip); !stays && err == nil {
				continue
			}
		}
		return fmt.Sprintf("This push came late: build %d already had the newer commit `%.12s`, so this one deploys nothing. "+
			"If that build did not finish, start a New Build. To roll back to this commit, use Rebuild.", build.Number, build.Commit)
	}
	return ""
}

func (f *finder) branchMayHaveMovedOn(ctx context.Context) bool {
	tip, err := f.Git.BranchTip(ctx, f.DeployBranch, true)
	if err != nil {
		// The checkout's copy of the branch can be of any age, so one that ends elsewhere shows nothing.
		tip, _ = f.Git.BranchTip(ctx, f.DeployBranch, false)
		return tip != f.Commit
	}
	if tip == f.Commit {
		return false
	}
	behind, _ := f.Git.IsAncestor(ctx, f.Commit, tip)
	return behind
}

func (f *finder) compareUnrecorded(ctx context.Context, build history.Unrecorded) {
	if !build.HasCommit() {
		f.everything(notice.UnrecordedCommit.With(build.Number))
		return
	}
	f.compare(ctx, build.Commit, fmt.Sprintf("build %d, which left no record", build.Number))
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
	if f.History != nil {
		if f.facts.Original, err = f.History.Build(ctx, f.Env.RebuiltFromNumber); err == nil {
			return nil
		}
	}
	if f.Env.InJob() {
		original := record.Reader{Keys: f.Keys, BuildID: f.Env.RebuiltFromID, Get: func(key string) (string, error) {
			return f.MetaData(ctx, f.Env.RebuiltFromID, key)
		}}
		var agentErr error
		f.facts.Original, agentErr = history.ReadImages(original, record.BuildRef{Number: f.Env.RebuiltFromNumber})
		// After the API has failed, "not set" proves nothing: the agent also says that of a build that it may not read.
		if agentErr == nil && (f.facts.Original != nil || err == nil) {
			return nil
		}
		err = errors.Join(err, agentErr)
	}
	if err != nil {
		return fmt.Errorf("cannot read which images build %d had: %w.\nRetry this job", f.Env.RebuiltFromNumber, err)
	}
	return nil
}
