// Package decide selects images and stacks from a graph, what changed and what
// earlier builds left undone. It is pure: the caller asks git and Buildkite.
package decide

import (
	"crypto/sha256"
	"encoding/hex"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/history"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/request"
)

// Facts is all that a decision rests on.
type Facts struct {
	Graph    *graph.Graph
	Kind     record.Kind
	BuildID  string
	Requests request.Requests

	// Everything says why all is selected; zero when changes decide.
	Everything notice.Reason
	Changes    []Change
	// Deploys is the deploy branch's history. A preview takes only known AMIs from it.
	Deploys history.Deploys
	// LastPreview is the branch's previous preview build.
	LastPreview *history.Past
	// Original is the build that this one rebuilds.
	Original *history.Past
	// Rollback says that the deploy branch has moved past the commit. Tip is then its project, if that can be read.
	Rollback bool
	Tip      *graph.Graph
	// Configs holds the configuration of each push among Deploys.Since, by its number, during a freeze.
	Configs map[int]*config.Config
	// Unseen is what differs from the commits of other builds than the base, where only the orphans count.
	Unseen []Change
	// Precedes reports whether one commit is known to lead to another. It may be nil.
	Precedes func(earlier, later string) bool
	// Revived holds, for each narrowed build since the base, the stacks that it planned and whose code is gone.
	Revived []Change
	// Destroyed holds the number of the build that destroyed an orphan.
	Destroyed map[string]int
	// Stale says why each image is, where a build asks for those.
	Stale map[string]notice.Reason
	// Warnings are what the caller found while it asked.
	Warnings []notice.Warning
}

// Change is what differs from one earlier commit.
type Change struct {
	Commit string
	// Label names the commit in reasons; empty for the base, which goes without saying.
	Label string
	Delta graph.Delta
}

// Decide returns the selection. The caller fills in what describes the build itself.
func Decide(facts Facts) *record.Decision {
	if facts.Requests.Only == nil {
		return decide(facts)
	}
	// What a narrowed build leaves waiting is what a push would have run.
	push := facts
	push.Requests, push.Stale = request.Requests{}, nil
	facts.Warnings = append(leftWaiting(decide(push), facts.Requests.Only), facts.Warnings...)
	facts.Everything = notice.Reason{}
	return decide(facts)
}

func decide(facts Facts) *record.Decision {
	d := &decider{
		Facts:    facts,
		reasons:  map[record.Item][]notice.Reason{},
		decision: &record.Decision{Kind: facts.Kind, Everything: facts.Everything, MaxParallel: facts.Graph.Config.MaxParallel, Only: facts.Requests.Only != nil},
	}
	for item := range facts.Requests.Only {
		d.add(item, notice.NamedByVariable, request.OnlyVariable)
	}
	d.selectChanged()
	if facts.Kind == record.Deploy {
		d.selectUnsettled()
		d.selectNarrowed()
	}
	d.decision.Orphans = Orphans(facts)
	d.decideImages()
	d.decideChannels()
	d.decideStacks()
	d.warn()
	return d.decision
}

type decider struct {
	Facts
	reasons  map[record.Item][]notice.Reason
	decision *record.Decision
}

func (d *decider) add(item record.Item, kind notice.ReasonKind, args ...any) {
	d.reasons[item] = append(d.reasons[item], kind.With(args...))
}

func (d *decider) selected(item record.Item) bool { return len(d.reasons[item]) > 0 && d.allows(item) }

// allows is false for what a narrowed build leaves out.
func (d *decider) allows(item record.Item) bool {
	return d.Requests.Only == nil || d.Requests.Only[item]
}

// follow selects item because of another. When all is selected, that says nothing new.
func (d *decider) follow(item record.Item, kind notice.ReasonKind, args ...any) {
	if d.Everything.IsZero() {
		d.add(item, kind, args...)
	}
}

func (d *decider) selectChanged() {
	for _, change := range d.Changes {
		d.addDelta(change, record.ImageItem, change.Delta.Images)
		d.addDelta(change, record.StackItem, change.Delta.Stacks)
	}
	if d.Everything.IsZero() {
		return
	}
	add := func(item record.Item) { d.reasons[item] = append(d.reasons[item], d.Everything) }
	for _, image := range d.Graph.Images {
		add(record.ImageItem(image.Name))
	}
	for _, stack := range d.Graph.Stacks {
		add(record.StackItem(stack.Name))
	}
}

func (d *decider) addDelta(change Change, itemOf func(string) record.Item, reasons map[string][]notice.Reason) {
	for name, lines := range reasons {
		switch item := itemOf(name); {
		case change.Label == "":
			d.reasons[item] = append(d.reasons[item], lines...)
		case !d.selected(item):
			d.add(item, notice.DiffersFrom, change.Label)
		}
	}
}

// selectUnsettled carries forward what the base selected and did not finish.
func (d *decider) selectUnsettled() {
	base := d.Deploys.Base
	if base == nil {
		return
	}
	for _, image := range base.Decision.Images {
		if item := record.ImageItem(image.Name); image.Action == record.Build && !base.Settled[item] {
			d.follow(item, notice.NotPublished, base.Build.Number)
		}
	}
	for _, channel := range base.Decision.Channels {
		if item := record.ChannelItem(channel.Name); !base.Settled[item] {
			d.follow(item, notice.NotPromoted, base.Build.Number)
		}
	}
	for _, stack := range base.Decision.Stacks {
		if item := record.StackItem(stack.Name); stack.IsPlanned() && !base.Settled[item] && !d.isDestroyedSince(item, base.Build.Number) {
			d.follow(item, notice.NotSettled, base.Build.Number)
		}
	}
}

// inOrder returns names so that each comes after its predecessors, and otherwise as given.
func inOrder(names []string, predecessors func(name string) []string) []string {
	ordered := make([]string, 0, len(names))
	visited := make(map[string]bool, len(names))
	var visit func(string)
	visit = func(name string) {
		if visited[name] {
			return
		}
		visited[name] = true
		for _, predecessor := range predecessors(name) {
			visit(predecessor)
		}
		ordered = append(ordered, name)
	}
	for _, name := range names {
		visit(name)
	}
	return ordered
}

func chain(digest, parentInputs string) string {
	sum := sha256.Sum256([]byte(digest + "\x00" + parentInputs))
	return hex.EncodeToString(sum[:12])
}
