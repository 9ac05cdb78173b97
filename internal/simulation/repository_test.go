package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/graph"
)

const deployBranch = "main"

// code stands for all the files of one image or stack, and for its entry in the configuration.
type code struct {
	version int
	// comment changes the files, but not what Terraform makes of them.
	comment int
	// destroys says that moving a stack to this version destroys a resource.
	destroys bool
	// moves counts the times that its directory was renamed, and key those that its backend key changed.
	moves, key int
	rules
	// rulesLeft keeps its rules under its first name, and gone keeps nothing but them.
	rulesLeft, gone bool
}

// rules are those that a commit adds to a stack's spec.
type rules struct {
	frozen, approval, team string
	protect, manual        bool
}

// tree maps the first name of an image or stack, its identity, to its code. A stack may be absent.
type tree map[string]code

func identity(name string) string {
	first, _, _ := strings.Cut(name, "_")
	return first
}

func (t tree) has(id string) bool {
	c, present := t[id]
	return present && !c.gone
}

func (t tree) name(id string) string {
	if t[id].moves == 0 {
		return id
	}
	return fmt.Sprint(id, "_", t[id].moves)
}

// present returns those of ids that the tree has.
func (t tree) present(ids ...[]string) []string {
	return slices.DeleteFunc(slices.Concat(ids...), func(id string) bool { return !t.has(id) })
}

// files is the code without the rules, which change nothing that is deployed.
func (c code) files() code {
	c.rules, c.rulesLeft = rules{}, false
	return c
}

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
	project  project
	commits  map[string]*commit
	branches map[string]*commit
	root     *commit
	// configs spares parsing one text twice.
	configs map[string]*config.Config
}

func newRepository(p project) *repository {
	r := &repository{project: p, commits: map[string]*commit{}, branches: map[string]*commit{}, configs: map[string]*config.Config{}}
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
	text := r.project.configFile(c.tree)
	if r.configs[string(text)] == nil {
		r.configs[string(text)] = must(config.Parse(config.DefaultFile, text, nil))
	}
	c.graph = r.project.graph(c.tree, r.configs[string(text)])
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
