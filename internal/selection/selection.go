// Package selection asks git and earlier builds for the facts that package decide selects from. It changes nothing.
package selection

import (
	"cmp"
	"context"
	"fmt"
	"regexp"

	"pipeline-gen/internal/buildkite"
	"pipeline-gen/internal/config"
	"pipeline-gen/internal/decide"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/history"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/request"
)

// Project is the code at the commit to decide for.
type Project interface {
	Graph() (*graph.Graph, error)
	// Compare returns what differs from an earlier commit.
	Compare(ctx context.Context, commit string) (graph.Delta, error)
	ConfigAt(ctx context.Context, commit string) (*config.Config, error)
	GraphAt(ctx context.Context, commit string) (*graph.Graph, error)
	// UndoneSince returns the commits after base that differ from this one in a way that base does not show.
	UndoneSince(ctx context.Context, base string) ([]string, error)
}

// Git is the repository's history, as gitrepo.Repo documents it.
type Git interface {
	Resolve(ctx context.Context, rev string) (string, error)
	BranchTip(ctx context.Context, branch string, fetch bool) (string, error)
	MergeBase(ctx context.Context, a, b string) (string, error)
	IsAncestor(ctx context.Context, ancestor, descendant string) (bool, error)
	Author(commit string) (string, error)
}

// Selector decides for one commit.
type Selector struct {
	Project Project
	Git     Git
	// Root is the project's directory in the repository, "." for its top.
	Commit, DeployBranch, Root string
	Keys                       record.Keys
	// History is nil without an API token.
	History *history.History

	// Env and Getenv describe the build. With both empty, the decision is that for a plain push.
	Env    buildkite.Env
	Getenv func(string) string
	// Environ is searched for misspelled variables.
	Environ []string
	// Staleness asks AWS whether an image is stale. Only a build that asks for stale images needs it.
	Staleness func(ctx context.Context, image string) (notice.Reason, []notice.Warning, error)
	// MetaData reads another build's meta-data through the agent. Only a job needs it.
	MetaData func(ctx context.Context, buildID, key string) (string, error)
}

// Options are the flags of generate and explain.
type Options struct {
	Branch string
	// Base, when set, is the one commit to compare with; history is not asked.
	Base string
	All  bool
}

// finder gathers the facts for one decision.
type finder struct {
	*Selector
	Options
	facts    decide.Facts
	basis    string
	rollback bool
	// blind says that a lookup failed, so orphans may have gone unseen.
	blind bool
	// tip is the deploy branch's commit; empty unless it was fetched.
	tip string
	// late says why a push deploys nothing; empty when it does.
	late string
}

// Decide asks git and history, and selects. It changes nothing.
func (s *Selector) Decide(ctx context.Context, options Options) (*record.Decision, error) {
	g, err := s.Project.Graph()
	if err != nil {
		return nil, err
	}
	f := &finder{Selector: s, Options: options, facts: decide.Facts{Graph: g, BuildID: cmp.Or(s.Env.BuildID, "terminal")}}
	if f.facts.Requests, err = request.ReadWithOrphans(s.Getenv, g, func(string) bool { return true }); err != nil {
		return nil, err
	}
	if f.facts.Kind, err = f.kind(ctx); err != nil {
		return nil, err
	}
	if err := f.askStale(ctx); err != nil {
		return nil, err
	}
	if f.checksStale() && f.facts.Kind == record.Deploy && len(f.facts.Stale) == 0 && !options.All {
		// It is no deploy build, so it neither plans again what waits for approval, nor overtakes it.
		return &record.Decision{
			Kind: record.Preview, Fresh: true, Commit: s.Commit, Root: s.Root, Warnings: notice.Texts(f.facts.Warnings),
			Basis: "No image is past its `max_age`, and no base has moved.",
		}, nil
	}
	if options.All {
		f.everything(notice.AllGiven.With())
	}
	switch {
	case f.facts.Kind == record.Drift:
		f.everything(notice.DriftCheck.With())
	case options.Base != "":
		err = f.askBase(ctx)
	case f.facts.Kind == record.Deploy:
		err = f.askDeploy(ctx)
	default:
		f.askPreview(ctx)
	}
	// Fail on a cancel. Otherwise its errors would select everything, and that decision would be recorded.
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}

	if original := f.facts.Original; original != nil && original.Decision.Fresh {
		return nil, fmt.Errorf("build %d found no stale image and deployed nothing, so it has no AMIs to go back to.\nTo roll back, Rebuild the last build that deployed before it. To check again, start a New Build with %s=stale",
			original.Build.Number, request.RefreshVariable)
	}
	if f.late != "" {
		return &record.Decision{Kind: record.Preview, Late: true, Commit: s.Commit, Root: s.Root, Basis: f.late}, nil
	}

	if err := f.askOrphans(ctx); err != nil {
		return nil, err
	}
	copied := f.warnOfVariables()
	if f.facts.Rollback = f.rollback; f.rollback && f.tip != "" {
		// Without it, the base says what is frozen.
		f.facts.Tip, _ = f.Project.GraphAt(ctx, f.tip)
	}
	decision := decide.Decide(f.facts)
	if err := refuseUnmet(decision); err != nil {
		return nil, err
	}
	decision.Copied, decision.Blind = copied, f.blind
	decision.Root = s.Root
	decision.Commit, decision.Basis, decision.Rollback = s.Commit, f.basis, f.rollback
	decision.Fork, decision.OneOff = s.Env.Fork, (options.Base != "" || decision.Only) && decision.Kind == record.Deploy
	decision.HasToken = s.History != nil
	if decision.Only {
		decision.Basis = "This build runs only what " + request.OnlyVariable + " names."
	} else if !f.facts.Everything.IsZero() {
		decision.Basis = "Everything is selected, because " + f.facts.Everything.Text + "."
	}
	// Whoever pushed a merge is seldom its author; whoever starts a build by hand is its proposer.
	author, _ := s.Git.Author(s.Commit)
	if decision.Proposer = cmp.Or(s.Env.Creator, author); s.Env.IsPush() {
		decision.Proposer = cmp.Or(author, s.Env.Creator)
	}
	return decision, nil
}

func (f *finder) everything(why notice.Reason) { f.facts.Everything = cmp.Or(f.facts.Everything, why) }

func (f *finder) warn(kind notice.WarningKind, args ...any) {
	f.facts.Warnings = append(f.facts.Warnings, kind.With(args...))
}

// doubt selects everything, and says what could not be found out.
func (f *finder) doubt(why notice.Reason, cause error) {
	f.blind = true
	f.everything(why)
	f.warn(notice.Doubt, why, cause)
}

// inBuild reports whether Buildkite describes a build, rather than flags.
func (f *finder) inBuild() bool { return f.Env.Branch != "" }

func (f *finder) kind(ctx context.Context) (record.Kind, error) {
	switch {
	case f.facts.Requests.Drift:
		return record.Drift, nil
	case f.Branch != f.DeployBranch, !f.Env.MayDeploy(), f.Env.InJob() && f.Env.Branch != f.Branch:
		return record.Preview, nil
	case !f.inBuild():
		return record.Deploy, nil
	}
	on, err := f.commitIsOnBranch(ctx)
	if err != nil {
		return "", fmt.Errorf("cannot tell whether commit %.12s is on %s: %w.\nLet this job fetch from origin, then retry it", f.Commit, f.DeployBranch, err)
	}
	if !on {
		f.warn(notice.NotOnBranch, f.Commit, f.DeployBranch)
		return record.Preview, nil
	}
	return record.Deploy, nil
}

// commitIsOnBranch checks, because anyone who can start a build can name any branch and any commit.
func (f *finder) commitIsOnBranch(ctx context.Context) (bool, error) {
	contains := func(fetch bool) (bool, error) {
		tip, err := f.Git.BranchTip(ctx, f.DeployBranch, fetch)
		if err != nil {
			return false, err
		}
		if fetch {
			f.tip = tip
		}
		return f.Git.IsAncestor(ctx, f.Commit, tip)
	}
	known, _ := contains(false)
	if known && f.Env.IsPush() {
		return true, nil
	}
	on, err := contains(true)
	// When origin cannot be asked, a push's webhook is proof enough of its branch. A pull request's is not.
	if err != nil && (known || f.Env.IsPush() && !f.Env.PullRequest) {
		return true, nil
	}
	return on, err
}

// compare adds what differs from one commit, and reports whether it could.
func (f *finder) compare(ctx context.Context, commit, label string) bool {
	delta, err := f.Project.Compare(ctx, commit)
	if err != nil {
		f.doubt(notice.CommitUnreadable.With(commit), err)
		return false
	}
	f.facts.Changes = append(f.facts.Changes, decide.Change{Commit: commit, Label: label, Delta: delta})
	return true
}

// commitLike matches a revision that can be right and yet out of reach, as after a force push.
var commitLike = regexp.MustCompile(`^[0-9a-fA-F]{7,}$|[~^]`)

func (f *finder) askBase(ctx context.Context) error {
	base, err := f.Git.Resolve(ctx, f.Base)
	switch {
	case err == nil:
		f.basis = fmt.Sprintf("Compared with commit `%.12s`.", base)
		f.compare(ctx, base, "")
	case f.inBuild() || commitLike.MatchString(f.Base):
		f.doubt(notice.BaseNotFound.With(f.Base), err)
	default:
		return fmt.Errorf("--base names %q, which is no branch or tag here.\nCheck its spelling, or pass --all to select everything", f.Base)
	}
	return nil
}
