package selection

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"pipeline-gen/internal/bucket"
	"pipeline-gen/internal/buildkite"
	"pipeline-gen/internal/config"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
)

// findHome opens the store that the deploy branch's newest configuration names, as far as git can tell.
func (f *finder) findHome(ctx context.Context) {
	if !f.inBuild() {
		return
	}
	tip, err := f.branch.Unfetched(ctx, record.Tip{}, f.Env.IsPush())
	if f.tip != "" {
		tip, err = f.branch.At(ctx, f.tip)
	}
	// askTip reports a failure.
	if err == nil {
		f.useHome(tip.Ledger())
	}
}

func (f *finder) useHome(home config.Ledger) { f.home, f.store = home, f.Stores(home) }

func (f *finder) askLedger(ctx context.Context) error {
	if f.store == nil {
		if token, _ := buildkite.Token(f.Getenv); token != "" && !f.inBuild() {
			f.everything(notice.NoPipeline.With())
		}
		f.everything(notice.NoToken.With(buildkite.TokenVariables))
		if f.inBuild() {
			f.warn(notice.NoOrdering, buildkite.TokenVariable)
		}
		return nil
	}
	ledger, err := f.readLedger(ctx)
	switch {
	case err == nil:
	case f.Env.InJob() && (f.home.InS3() || f.former != nil):
		return fmt.Errorf("cannot read the ledger, so nothing was selected: %w.\nRetry this job once that is mended", err)
	case f.inBuild() && !f.mayGoBack() && f.branchMayHaveMovedOn(ctx):
		return fmt.Errorf("%s may have moved past this commit, and earlier builds cannot be read to tell whether they have deployed a newer one: %w.\n"+
			"Retry this job, or leave it to the newer commit's build", f.DeployBranch, err)
	default:
		f.doubt(notice.LedgerUnreadable.With(), err)
		return nil
	}
	f.facts.Ledger = ledger
	baseline := ledger.Baseline
	switch {
	case ledger.Doubt != nil:
		f.doubt(notice.LedgerUnreadable.With(), ledger.Doubt)
	case baseline.Commit == "" && f.home.InS3() && len(ledger.Entries) > 0:
		f.basis = "Compared with what terminals have deployed."
		return nil
	case baseline.Commit == "":
		f.everything(notice.NoBase.With())
	case baseline.Root != "" && baseline.Root != f.Root:
		f.everything(notice.ProjectMoved.With(baseline.Build))
		f.warn(notice.OtherRoot, baseline.Build, f.Keys.Project, baseline.Root, f.Root)
	}
	ledger.Unstarted = slices.DeleteFunc(ledger.Unstarted, func(build record.Unstarted) bool {
		return f.inBuild() && build.Build >= f.Env.BuildNumber
	})
	if len(ledger.Unstarted) > 0 {
		f.everything(notice.UnrecordedBuild.With(ledger.Unstarted[0].Build))
	}
	f.basis = fmt.Sprintf("Compared with what is deployed. The last deploy build was %d, at commit `%.12s`.",
		baseline.Build, baseline.Commit)
	return nil
}

// askDeployed reads the ledger for a drift check. Without it, the check would report every change that awaits approval
// as drift.
func (f *finder) askDeployed(ctx context.Context) (err error) {
	if f.store == nil {
		return nil
	}
	if f.facts.Ledger, err = f.store.Read(ctx); err != nil {
		return fmt.Errorf("cannot read the ledger, so nothing says what is deployed: %w.\nRun the check again once that is mended", err)
	}
	return nil
}

// readLedger reads the store. If `ledger` has named another store since this one was last written, it merges that one
// in too, so that moving the ledger loses nothing.
func (f *finder) readLedger(ctx context.Context) (*record.Ledger, error) {
	ledger, err := f.store.Read(ctx)
	if err != nil {
		return nil, err
	}
	tip := f.tip
	if tip == "" {
		tip = f.Commit
		// Where the branch cannot be fetched, the build that moved the ledger has left word of that.
		isOlder, _ := f.Git.IsAncestor(ctx, ledger.Tip.Commit, f.Commit)
		hasMovedAway := !isOlder && ledger.Tip.Commit != "" && ledger.Tip.Ledger.URL != f.home.URL
		if hasMovedAway && f.Stores(ledger.Tip.Ledger) != nil {
			f.useHome(ledger.Tip.Ledger)
			return f.store.Read(ctx)
		}
	}
	isElsewhere := func(then *config.Config) bool { return then.Ledger.URL != f.home.URL }
	former, moved := f.branch.FormerSettings(ctx, ledger.Tip.Commit, tip, f.facts.Graph.Config, isElsewhere)
	if !moved {
		return ledger, nil
	}
	f.former = f.Stores(former.Ledger)
	if f.former == nil {
		if former.File != "" {
			f.warn(notice.LedgerNotTakenOver, f.home, former.Ledger, "there is no "+buildkite.TokenVariable)
		}
		return ledger, nil
	}
	earlier, err := f.former.Read(ctx)
	switch {
	case errors.Is(err, bucket.ErrNoBucket):
		f.warn(notice.LedgerNotTakenOver, f.home, former.Ledger, bucket.ErrNoBucket)
	case err != nil:
		return nil, fmt.Errorf("it has moved from %s, and must first take over what is there: %w", former.Ledger, err)
	case earlier.Tip.Commit != "":
		f.warn(notice.LedgerMoved, f.home, former.Ledger)
		ledger.Join(earlier)
		return ledger, nil
	}
	f.former = nil
	return ledger, nil
}
