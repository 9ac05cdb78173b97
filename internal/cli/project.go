package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"time"

	"pipeline-gen/internal/buildkite"
	"pipeline-gen/internal/config"
	"pipeline-gen/internal/gitrepo"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/history"
	"pipeline-gen/internal/image"
	"pipeline-gen/internal/job"
	"pipeline-gen/internal/pipeline"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/scan"
	"pipeline-gen/internal/stack"
)

// project is the code that a command works on, with the services that run it.
type project struct {
	*scan.Project
	app  *app
	repo *gitrepo.Repo
	// root is absolute; within is the same directory relative to the repository, and empty for its top.
	root, within string
	commit       string
	name         string
	images       *image.Service
}

// A view says which code a command reads.
type view struct {
	rev string
	// worktree lays uncommitted edits over rev, which is then HEAD.
	worktree bool
}

func atCommit(rev string) view { return view{rev: rev} }

// checkedOut is the code that the tools will run. In a terminal that includes
// uncommitted edits; on an agent, stray files must not change a fingerprint.
func (a *app) checkedOut() view { return view{rev: "HEAD", worktree: !a.env.InJob()} }

func (a *app) withProject(ctx context.Context, v view, work func(*project) error) error {
	dir, err := filepath.Abs(cmp.Or(a.dir, "."))
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return fmt.Errorf("the project's root cannot be opened: %w.\nCheck -C, or the plugin's `root`", err)
	}
	repo, err := gitrepo.Open(ctx, dir)
	if err != nil {
		return err
	}
	defer repo.Close()
	repo.Unattended = a.env.InJob()

	p := &project{app: a, repo: repo, root: repo.Root()}
	if a.dir != "" && dir != repo.Root() {
		within, err := filepath.Rel(repo.Root(), dir)
		if err != nil {
			return err
		}
		p.root, p.within = dir, filepath.ToSlash(within)
	}
	if err := p.load(ctx, v); err != nil {
		return err
	}
	return work(p)
}

func (p *project) load(ctx context.Context, v view) (err error) {
	if p.commit, err = p.repo.Resolve(ctx, v.rev); err != nil {
		return err
	}
	var snapshot *gitrepo.Snapshot
	if v.worktree {
		snapshot, err = p.repo.Worktree(ctx)
	} else {
		snapshot, err = p.repo.Snapshot(ctx, p.commit)
	}
	if err != nil {
		return err
	}
	if p.Project, err = scan.Open(snapshot, p.within); err != nil {
		return err
	}
	p.name, p.images = cmp.Or(p.Config().Project, p.repo.Name()), nil
	return nil
}

// at returns the same project at another commit.
func (p *project) at(ctx context.Context, rev string) (*project, error) {
	other := *p
	return &other, other.load(ctx, atCommit(rev))
}

// Compare returns what differs from a commit, which is fetched if need be.
func (p *project) Compare(ctx context.Context, commit string) (graph.Delta, error) {
	commit, err := p.repo.Resolve(ctx, commit)
	if err != nil {
		return graph.Delta{}, err
	}
	base, err := p.repo.Snapshot(ctx, commit)
	if err != nil {
		return graph.Delta{}, err
	}
	return p.Project.Compare(base)
}

// UndoneSince counts each version of the configuration, since one file holds every item's settings.
func (p *project) UndoneSince(ctx context.Context, base string) ([]string, error) {
	return p.repo.UndoneSince(ctx, base, p.commit, path.Join(p.within, cmp.Or(p.Config().File, config.DefaultFile)))
}

// isOnDeployBranch takes a detached HEAD for the branch that has its commit.
func (p *project) isOnDeployBranch(ctx context.Context) bool {
	if branch := p.repo.CurrentBranch(); branch != "" {
		return branch == p.deployBranch()
	}
	tip, err := p.repo.BranchTip(ctx, p.deployBranch(), false)
	if err != nil {
		return false
	}
	on, _ := p.repo.IsAncestor(ctx, p.commit, tip)
	return on
}

func (p *project) deployBranch() string {
	if branch := cmp.Or(p.Config().DeployBranch, p.app.env.DefaultBranch); branch != "" {
		return branch
	}
	return p.repo.DefaultBranch()
}

func (p *project) imageService() (*image.Service, error) {
	if p.images == nil {
		g, err := p.Graph()
		if err != nil {
			return nil, err
		}
		p.images = image.New(p.name, p.root, g, p.app.log)
	}
	return p.images, nil
}

func (p *project) stackService() *stack.Service {
	// A key that is not valid is reported where one is needed.
	key, _ := p.app.key()
	return &stack.Service{
		Key:     key,
		Project: p.name, Checkout: p.repo.Root(), Root: p.root, Commit: p.commit, Build: p.app.env.BuildURL,
		Disposable: p.app.env.InJob(), MinFreeSpace: p.Config().MinFreeSpace, Log: p.app.log,
		FindAMIs: p.findAMIs, Machine: os.DirFS("/"),
	}
}

func (p *project) findAMIs(ctx context.Context, ids, regions []string) (found []stack.AMI, err error) {
	images, err := p.imageService()
	if err != nil || len(images.Graph.Images) == 0 {
		return nil, err
	}
	statuses, err := images.Inspect(ctx, ids, regions)
	for _, s := range statuses {
		found = append(found, stack.AMI{AMI: s.AMI, Image: s.Image, Available: s.Available, Published: s.Published, Revoked: s.Revoked})
	}
	return found, err
}

// apiClient is nil without a token, or without a pipeline to ask about.
func (a *app) apiClient() (*buildkite.Client, error) {
	if a.env.Organization == "" || a.env.Pipeline == "" {
		return nil, nil
	}
	return buildkite.NewClient(os.Getenv, a.env.Organization, a.env.Pipeline, a.log)
}

func (p *project) job() (*job.Job, error) {
	a := p.app
	j := &job.Job{
		Env: a.env, Getenv: os.Getenv, Agent: buildkite.Agent{}, Keys: record.Keys{Project: p.name},
		Launcher: pipeline.Launcher{Root: p.within, Plugin: a.plugin.Source, Options: a.plugin.Options},
		Project:  p, Git: p.repo, Commit: p.commit, DeployBranch: p.deployBranch(),
		Stacks: p.stackService(), Images: func() (job.Images, error) { return p.imageService() },
		PlanKey: a.key, Log: a.log, Now: time.Now,
	}
	client, err := a.apiClient()
	if client != nil {
		j.History = &history.History{API: client, Keys: j.Keys, DeployBranch: j.DeployBranch, Repository: a.env.Repository}
		if a.env.Repository == "" {
			j.History.Repository = p.repo.OriginURL()
		}
	}
	return j, err
}

// either runs a step as a job under Buildkite, and by hand anywhere else.
func (a *app) either(ctx context.Context, asJob func(*job.Job) error, byHand func(*project) error) error {
	return a.withProject(ctx, a.checkedOut(), func(p *project) error {
		if !a.env.InJob() {
			return byHand(p)
		}
		j, err := p.job()
		if err != nil {
			return err
		}
		return asJob(j)
	})
}
