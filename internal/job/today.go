package job

import (
	"context"
	"fmt"
	"slices"

	"pipeline-gen/internal/branch"
	"pipeline-gen/internal/buildkite"
	"pipeline-gen/internal/config"
	"pipeline-gen/internal/decide"
	"pipeline-gen/internal/ledger"
	"pipeline-gen/internal/record"
)

// present is the deploy branch as one job finds it. The branch gives the rules, and says where the ledger is.
type present struct {
	*Job
	decision *record.Decision
	records  *ledger.Ledger
	// tip is the one that was found before the last turn.
	tip decide.Tip
	// fetched says that origin gave it.
	fetched bool
}

// ledgerOf returns a job's access to the ledger.
func (j *Job) ledgerOf(decision *record.Decision) (*ledger.Ledger, *present) {
	p := &present{Job: j, decision: decision, records: j.ledger()}
	p.records.Store = j.Stores(decision.Ledger)
	p.records.NeedsStore = decision.HasLedger
	p.records.IsRoutine = j.Env.IsPush() && !decision.Rollback
	p.records.IsRollback = decision.Rollback
	if decision.Kind == record.Deploy {
		p.records.Locate = p.locate
	}
	return p.records, p
}

func (p *present) locate(ctx context.Context, task record.Task) (err error) {
	if p.tip, err = p.findTip(ctx, task); err != nil {
		return fmt.Errorf("%s: cannot tell what %s says of it now: %w.\nNothing was changed. Retry this job",
			task.Name, p.DeployBranch, err)
	}
	then := p.decision.Ledger
	if p.tip.Ledger().URL != then.URL {
		if p.records.Former, err = p.storesLeft(ctx, task); err != nil {
			return err
		}
	}
	// A job that cannot fetch takes the tip from a store that the ledger may have left, and the next store may know a newer one.
	for visited := []config.Ledger{then}; err == nil && !slices.Contains(visited, p.tip.Ledger()); {
		visited = append(visited, p.tip.Ledger())
		p.records.Store = p.Stores(p.tip.Ledger())
		if !p.fetched && p.records.Store != nil {
			p.tip, err = p.seenTip(ctx, task)
		}
	}
	return err
}

// storesLeft returns the decision's store and those that it sends on to, short of the tip's. That one may not have taken
// them over yet.
func (p *present) storesLeft(ctx context.Context, task record.Task) (stores []ledger.Store, _ error) {
	visited := []string{p.tip.Ledger().URL}
	for home := p.decision.Ledger; !slices.Contains(visited, home.URL); {
		store := p.Stores(home)
		if store == nil {
			break
		}
		word, err := store.Tip(ctx, []record.ID{task.ID})
		if err != nil {
			return nil, err
		}
		stores, visited = append(stores, store), append(visited, home.URL)
		if word.Commit != "" {
			home = word.Ledger
		}
	}
	return stores, nil
}

// findTip asks origin for the deploy branch, or else the ledger for the newest that a build has seen of it.
func (p *present) findTip(ctx context.Context, task record.Task) (decide.Tip, error) {
	commit, err := p.Branch.Fetch(ctx)
	p.fetched = err == nil
	switch {
	case err == nil:
		return p.Branch.At(ctx, commit)
	case p.records.Store == nil:
		return decide.Tip{}, fmt.Errorf("%w, and there is no %s to ask other builds with", err, buildkite.TokenVariable)
	}
	return p.seenTip(ctx, task)
}

func (p *present) seenTip(ctx context.Context, task record.Task) (decide.Tip, error) {
	ids := []record.ID{task.ID}
	for _, name := range task.Sources(record.Image) {
		ids = append(ids, record.ImageItem(name).ID())
	}
	seen, err := p.records.Store.Tip(ctx, ids)
	if err != nil {
		return decide.Tip{}, err
	}
	return p.Branch.Unfetched(ctx, seen, false)
}

// today is a job's run.Runner.Today. It is always called after a turn, and uses the tip that was found for that.
func (p *present) today(ctx context.Context, q branch.Question) (decide.Tip, decide.Branch, error) {
	says, err := p.Branch.Says(ctx, p.tip, q)
	return p.tip, says, err
}
