package simulation

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/notice"
)

const deployBranch = "main"

// code stands for all the files of one image or stack.
type code struct {
	version int
	// comment changes the files, but not what Terraform makes of them.
	comment int
	// destroys says that moving a stack to this version destroys a resource.
	destroys bool
	frozen   bool
}

// tree maps an image's or stack's name to its code. A stack may be absent.
type tree map[string]code

type commit struct {
	id     string
	parent *commit
	tree   tree
	graph  *graph.Graph
}

func (c *commit) contains(ancestor *commit) bool {
	return c != nil && (c == ancestor || c.parent.contains(ancestor))
}

// repository is the origin. Merges are squashed, so each commit has one parent.
type repository struct {
	layout   *graph.Graph
	commits  map[string]*commit
	branches map[string]*commit
	root     *commit
}

func newRepository(p project) *repository {
	r := &repository{layout: p.graph(), commits: map[string]*commit{}, branches: map[string]*commit{}}
	first := tree{}
	for _, name := range p.names() {
		first[name] = code{}
	}
	r.root = r.commit(deployBranch, func(t tree) { maps.Copy(t, first) })
	return r
}

// commit adds to a branch, which starts from the deploy branch if it is new.
func (r *repository) commit(branch string, edit func(tree)) *commit {
	c := &commit{id: fmt.Sprintf("c%d", len(r.commits)+1), parent: r.branches[branch], tree: tree{}}
	if c.parent == nil {
		c.parent = r.branches[deployBranch]
	}
	if c.parent != nil {
		maps.Copy(c.tree, c.parent.tree)
	}
	edit(c.tree)

	c.graph = &graph.Graph{Config: r.layout.Config}
	for _, image := range r.layout.Images {
		digested := *image
		digested.Digest = fmt.Sprint(image.Name, c.tree[image.Name])
		c.graph.Images = append(c.graph.Images, &digested)
	}
	c.graph.Stacks = slices.DeleteFunc(slices.Clone(r.layout.Stacks), func(stack *graph.Stack) bool {
		_, present := c.tree[stack.Name]
		return !present
	})
	for i, stack := range c.graph.Stacks {
		if c.tree[stack.Name].frozen {
			c.graph.Stacks[i] = new(*stack)
			c.graph.Stacks[i].Settings.Frozen = "for the holidays"
		}
	}
	r.commits[c.id], r.branches[branch] = c, c
	return c
}

func mergeBase(a, b *commit) *commit {
	for !b.contains(a) {
		a = a.parent
	}
	return a
}

// changes returns the edit that leads from one commit to another.
func changes(from, to *commit) func(tree) {
	return func(t tree) {
		for name := range from.tree {
			if _, kept := to.tree[name]; !kept {
				delete(t, name)
			}
		}
		for name, now := range to.tree {
			if before, existed := from.tree[name]; !existed || before != now {
				t[name] = now
			}
		}
	}
}

// checkout is a job's selection.Git and run.Project.
type checkout struct{ *process }

func (c checkout) Config() *config.Config        { return c.commit.graph.Config }
func (c checkout) Graph() (*graph.Graph, error)  { return c.commit.graph, nil }
func (c checkout) Author(string) (string, error) { return "Ada", nil }

func (c checkout) Stack(name string) (*graph.Stack, error) {
	if stack := c.commit.graph.Stack(name); stack != nil {
		return stack, nil
	}
	return nil, fmt.Errorf("there is no stack %q", name)
}

func (c checkout) Compare(ctx context.Context, id string) (graph.Delta, error) {
	if err := c.reach(ctx, gitCompare); err != nil {
		return graph.Delta{}, err
	}
	delta := graph.Delta{Images: map[string][]notice.Reason{}, Stacks: map[string][]notice.Reason{}}
	for name, now := range c.commit.tree {
		switch before, existed := c.repo.commits[id].tree[name]; {
		case existed && before == now:
		case c.commit.graph.Image(name) != nil:
			delta.Images[name] = []notice.Reason{notice.FileChanged.With(name)}
		default:
			delta.Stacks[name] = []notice.Reason{notice.FileChanged.With(name)}
		}
	}
	delta.Removed = map[string]*graph.Stack{}
	for _, old := range c.repo.commits[id].graph.Stacks {
		if c.commit.graph.Stack(old.Name) == nil {
			delta.Removed[old.Name] = old
		}
	}
	return delta, nil
}

func (c checkout) ConfigAt(_ context.Context, id string) (*config.Config, error) {
	stacks := object{}
	for name, code := range c.repo.commits[id].tree {
		if code.frozen {
			stacks[name] = object{"frozen": "for the holidays"}
		}
	}
	return config.Parse(config.DefaultFile, must(json.Marshal(object{"stacks": stacks})), nil)
}

func (c checkout) GraphAt(ctx context.Context, id string) (*graph.Graph, error) {
	return c.repo.commits[id].graph, ctx.Err()
}

func (c checkout) UndoneSince(_ context.Context, base string) (undone []string, _ error) {
	for between := c.commit.parent; between.id != base; between = between.parent {
		undone = append(undone, between.id)
	}
	return undone, nil
}

func (c checkout) Resolve(ctx context.Context, rev string) (string, error) {
	return c.repo.commits[rev].id, c.reach(ctx, gitFetch)
}

// BranchTip without a fetch is as stale as an agent's clone can be.
func (c checkout) BranchTip(ctx context.Context, branch string, fetch bool) (string, error) {
	if !fetch {
		return c.repo.root.id, nil
	}
	if err := c.reach(ctx, gitFetch); err != nil {
		return "", err
	}
	return c.repo.branches[branch].id, nil
}

func (c checkout) MergeBase(_ context.Context, a, b string) (string, error) {
	return mergeBase(c.repo.commits[a], c.repo.commits[b]).id, nil
}

func (c checkout) IsAncestor(_ context.Context, ancestor, descendant string) (bool, error) {
	return c.repo.commits[descendant].contains(c.repo.commits[ancestor]), nil
}
