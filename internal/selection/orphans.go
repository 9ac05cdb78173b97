package selection

import (
	"context"
	"slices"

	"pipeline-gen/internal/decide"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/history"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/request"
)

// askUnseen finds the orphans that the base does not show, or shows at too old a commit.
func (f *finder) askUnseen(ctx context.Context) {
	deploys := f.facts.Deploys
	for _, build := range deploys.Since {
		if build.Only != nil {
			f.askRevived(ctx, build.Only)
		}
	}
	for _, past := range slices.Compact([]*history.Past{deploys.Sighted, deploys.Forward}) {
		if past == nil || past == deploys.Base {
			continue
		}
		if delta, err := f.Project.Compare(ctx, past.Decision.Commit); err == nil {
			f.facts.Unseen = append(f.facts.Unseen, decide.Change{Commit: past.Decision.Commit, Delta: delta})
		} else if past == deploys.Sighted && len(deploys.Earlier) < 10 {
			// The next builds try again, but not for ever: a force push may have taken that commit.
			f.blind = true
		}
	}
}

// askLastCommit offers the commit of a build that left no record as the last to have had the stacks that have gone since the base.
func (f *finder) askLastCommit(ctx context.Context, commit string) {
	if len(f.facts.Changes) == 0 || len(f.facts.Changes[0].Delta.Removed) == 0 {
		return
	}
	// After a failure they keep the base's.
	if delta, err := f.Project.Compare(ctx, commit); err == nil {
		f.facts.Unseen = append(f.facts.Unseen, decide.Change{Commit: commit, Delta: delta})
	}
}

// precedes asks git once about each pair of commits. After a failure, neither counts as the later.
func (f *finder) precedes(ctx context.Context) func(earlier, later string) bool {
	known := map[[2]string]bool{}
	return func(earlier, later string) bool {
		pair := [2]string{earlier, later}
		if _, asked := known[pair]; !asked {
			known[pair], _ = f.Git.IsAncestor(ctx, earlier, later)
		}
		return known[pair]
	}
}

// askOrphans finds which orphans have been destroyed, and checks the names that a build's variables give against the rest.
func (f *finder) askOrphans(ctx context.Context) (err error) {
	f.facts.Precedes = f.precedes(ctx)
	names := func() (names []string) {
		for _, orphan := range decide.Orphans(f.facts) {
			names = append(names, orphan.Name)
		}
		return names
	}
	if all := names(); len(all) > 0 && f.facts.Kind == record.Deploy && f.History != nil {
		// After a failure they are carried, and the next build asks again.
		f.facts.Destroyed, _ = f.History.Destroyed(ctx, all)
	}
	left := names()
	f.facts.Requests, err = request.ReadWithOrphans(f.Getenv, f.facts.Graph, func(name string) bool { return slices.Contains(left, name) })
	return err
}

// askRevived finds the stacks that a narrowed build of an older commit may have brought back, though their code is gone.
func (f *finder) askRevived(ctx context.Context, narrowed *record.Decision) {
	isGone := func(s record.Stack) bool { return !s.Destroy && f.facts.Graph.Stack(s.Name) == nil }
	if !slices.ContainsFunc(narrowed.Stacks, isGone) {
		return
	}
	delta, err := f.Project.Compare(ctx, narrowed.Commit)
	if err != nil {
		f.doubt(notice.CommitUnreadable.With(narrowed.Commit), err)
		return
	}
	revived := decide.Change{Commit: narrowed.Commit, Delta: graph.Delta{Removed: map[string]*graph.Stack{}}}
	for _, s := range narrowed.Stacks {
		if old := delta.Removed[s.Name]; old != nil && isGone(s) {
			revived.Delta.Removed[s.Name] = old
		}
	}
	f.facts.Revived = append(f.facts.Revived, revived)
}
