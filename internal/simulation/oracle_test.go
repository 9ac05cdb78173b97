package simulation

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"pipeline-gen/internal/pipeline"
	"pipeline-gen/internal/request"
	"pipeline-gen/internal/testkit/fakebk"
)

// A promise is what a violation breaks.
type promise string

const (
	onlyApproved   promise = "promise 1 (the very plan that was approved, once)"
	oneAtATime     promise = "promise 2 (one Terraform on a state)"
	neverOverNewer promise = "promise 3 (never an older build over a newer one)"
	nothingLost    promise = "promise 4 (no change is lost)"
	neverStalled   promise = "promise 5 (no approval stalls a later build)"
	noNeedlessRun  promise = "promise 6 (no needless Packer run)"
	onlyWhatRan    promise = "promise 10 (a channel takes only what the stacks before it have run)"
	onlyDeploys    promise = "the rule that only deploy builds publish and apply"
	neverFrozen    promise = "the rule that only a narrowed build goes through a freeze"
	neverUnasked   promise = "the rule that nothing is destroyed, or run by a narrowed build, unless it is named"
	withinLimits   promise = "Buildkite's rules and limits"
)

// oracle judges by what people, Terraform, Packer and EC2 saw. It reads none of the product's records.
type oracle struct {
	w          *world
	violations []string
	clock      int

	// madeAt and appliedAt are times on the clock.
	madeAt    map[*savedPlan]int
	appliedAt map[string]int
	approved  map[*savedPlan]bool
	spent     map[*savedPlan]bool
	// destroyedWith is the code that a stack had when it was last settled, if that was by a destroy that someone asked for.
	destroyedWith map[string]code
	// rollbacks are the Rebuilds of a commit that the branch had left behind.
	rollbacks map[*fakebk.Build]bool
	// late are the webhooks that came after a newer commit's.
	late map[*fakebk.Build]bool
	// newest is the number of the newest build to have changed or settled each item.
	newest    map[string]int
	terraform map[string]*process
	refreshes []*refreshRequest
	// generated is when each build's generate job passed, and the commit at the branch's tip when it began.
	generated map[*fakebk.Build]int
	tipAt     map[*fakebk.Build]*commit
}

// refreshRequest allows one more Packer run of each recipe: in its build, or in a later deploy build that takes it over.
type refreshRequest struct {
	build *fakebk.Build
	// lastBuild, once set, is the last build that may still act on it.
	lastBuild int
}

func newOracle(w *world) *oracle {
	return &oracle{
		w: w, madeAt: map[*savedPlan]int{}, appliedAt: map[string]int{}, approved: map[*savedPlan]bool{}, spent: map[*savedPlan]bool{},
		rollbacks: map[*fakebk.Build]bool{}, late: map[*fakebk.Build]bool{}, newest: map[string]int{}, terraform: map[string]*process{},
		generated: map[*fakebk.Build]int{}, tipAt: map[*fakebk.Build]*commit{}, destroyedWith: map[string]code{},
	}
}

func (o *oracle) tick() int {
	o.clock++
	return o.clock
}

func (o *oracle) now() time.Time { return time.Unix(1_800_000_000+int64(o.tick()), 0) }

func (o *oracle) violate(broken promise, format string, args ...any) {
	text := fmt.Sprintf("VIOLATION of %s: %s", broken, fmt.Sprintf(format, args...))
	if !slices.Contains(o.violations, text) {
		o.violations = append(o.violations, text)
		o.w.logf("%s", text)
	}
}

func (o *oracle) deploys(b *fakebk.Build) bool {
	onBranch := b.Commit == "HEAD" || o.w.repo.branches[deployBranch].contains(o.w.repo.commits[b.Commit])
	return o.mayDeploy(b) && onBranch && !o.late[b]
}

func (o *oracle) buildCreated(b *fakebk.Build) {
	o.rollbacks[b] = b.RebuiltFrom != nil && b.Commit != "HEAD" && b.Commit != o.w.tip().id
	if b.Env[request.RefreshVariable] != "" {
		o.refreshes = append(o.refreshes, &refreshRequest{build: b})
	}
}

func (o *oracle) planMade(plan *savedPlan) { o.madeAt[plan] = o.tick() }

// blockAnswered approves the plan that the build's page shows for each stack behind the block.
func (o *oracle) blockAnswered(block *fakebk.Job) {
	var names []string
	for _, j := range block.Build.Jobs {
		if slices.ContainsFunc(j.Step.DependsOn, func(on fakebk.Dependency) bool { return on.Key == block.Step.Key }) {
			names = append(names, taskOf(j.Step).name)
		}
	}
	o.w.noteIf(len(names) > 1, answeredForMany)
	for plan := range o.madeAt {
		if plan.by.job.Build == block.Build && slices.Contains(names, plan.by.name) && shows(block.Build, plan.text) {
			o.approved[plan] = true
		}
	}
}

func shows(b *fakebk.Build, text string) bool {
	return slices.ContainsFunc(b.Annotations, func(note fakebk.Annotation) bool { return strings.Contains(note.Body, text) })
}

// showsFreeze takes the reason too, since a job may fail to redraw the summary.
func showsFreeze(b *fakebk.Build) bool { return shows(b, "🧊") || shows(b, "frozen: ") }

func (o *oracle) applyStarts(p *process, plan *savedPlan) {
	spec := o.w.project.stack(p.name)
	switch {
	case plan.by.job.Build != p.job.Build || plan.by.name != p.name || spec.manual:
		o.violate(onlyApproved, "%v applies a plan that is not its to apply: %s", p, plan.text)
	case o.spent[plan]:
		o.violate(onlyApproved, "%v applies a plan for the second time: %s", p, plan.text)
	case o.appliedAt[p.name] > o.madeAt[plan] && !o.w.noToken:
		o.violate(onlyApproved, "%v applies a plan that was made before another apply started: %s", p, plan.text)
	case o.approved[plan], o.wasReviewed(plan):
	case (spec.onlyDestructiveAsks && plan.harmless || spec.neverAsks && !plan.warns) && !o.rollbacks[p.job.Build] && !isNarrowed(p.job.Build):
		o.w.note(appliedUnasked, "%v needs no approval", p)
	default:
		o.violate(onlyApproved, "%v applies a plan that nobody approved while it was on view: %s", p, plan.text)
	}
	if plan.target == "" && p.job.Build.Env[request.DestroyVariable] != p.name {
		o.violate(neverUnasked, "%v destroys", p)
	}
	o.settles(p)
	o.checkFreeze(p)
	o.spent[plan], o.appliedAt[p.name] = true, o.tick()
	o.changes(p, p.name)
}

func isNarrowed(b *fakebk.Build) bool { return b.Env[request.OnlyVariable] != "" }

// checkFreeze holds an apply to the freeze of its own commit, and of any newer push that had generated when its job began.
func (o *oracle) checkFreeze(p *process) {
	own := p.job.Build
	for build, at := range o.generated {
		c := o.w.repo.commits[build.Commit]
		isNewer := build.Number > own.Number && at < p.began && !o.w.noToken && !isNarrowed(build) && o.deploys(build)
		if !c.tree[p.name].frozen || c != o.tipAt[build] || build != own && !isNewer {
			continue
		}
		if isNarrowed(own) && (build == own || o.tipAt[own] == nil || everFroze(o.tipAt[own], p.name)) {
			o.w.note(hotfixed, "%v goes through a freeze", p)
		} else {
			o.violate(neverFrozen, "%v applies what build %d froze", p, build.Number)
		}
	}
}

// everFroze is false where a build that began at this tip cannot have known of a freeze.
func everFroze(c *commit, name string) bool {
	return c != nil && (c.tree[name].frozen || everFroze(c.parent, name))
}

// isHeld reports whether a stack is frozen, or comes after one that is.
func (o *oracle) isHeld(c *commit, spec stackSpec) bool {
	return c.tree[spec.name].frozen || slices.ContainsFunc(slices.Concat(spec.needs, spec.after, spec.reads, spec.promotedAfter), func(name string) bool { return o.isHeld(c, o.w.project.stack(name)) })
}

func (o *oracle) tagMoves(p *process, run *packerRun) { o.changes(p, run.image) }

// channelTakes is told of the channel that one stack launches from.
func (o *oracle) channelTakes(p *process, stack string, run *packerRun) {
	for _, before := range o.w.project.stack(stack).promotedAfter {
		if !slices.Contains(run.ranOn, before) {
			o.violate(onlyWhatRan, "%v promotes %s, which %s has not run", p, run.amis[0].ID, before)
		}
	}
	o.channelMoves(p, stack)
}

// A narrowed build may move a channel only if it names the stack that launches from it.
func (o *oracle) channelMoves(p *process, stack string) {
	o.changesFor(p, "the channel of "+stack, stack)
}

func (o *oracle) changes(p *process, item string) { o.changesFor(p, item, item) }

func (o *oracle) changesFor(p *process, item, name string) {
	number := p.job.Build.Number
	if !o.deploys(p.job.Build) {
		o.violate(onlyDeploys, "%v changes %s", p, item)
	}
	if only := p.job.Build.Env[request.OnlyVariable]; only != "" && !slices.ContainsFunc(strings.Split(only, ","), func(glob string) bool { return must(path.Match(glob, name)) }) {
		o.violate(neverUnasked, "%v changes %s", p, item)
	}
	if o.newest[item] > number && !o.w.noToken {
		o.violate(neverOverNewer, "%v changes %s after build %d", p, item, o.newest[item])
	}
	o.newest[item] = max(o.newest[item], number)
}

// jobEnded counts a plan with no changes as settling its stack.
func (o *oracle) jobEnded(p *process) {
	if p.kind == generateJob && p.err == nil {
		o.generated[p.job.Build] = o.tick()
		if o.tipAt[p.job.Build] == nil {
			o.tipAt[p.job.Build] = o.w.tip()
		}
	}
	if p.kind == pipeline.Plan && p.unchanged && p.err == nil && o.deploys(p.job.Build) {
		o.newest[p.name] = max(o.newest[p.name], p.job.Build.Number)
		o.settles(p)
	}
}

// nothingToDestroy has done what was asked, whether its job then passes, fails or is overtaken.
func (o *oracle) nothingToDestroy(p *process) {
	if o.deploys(p.job.Build) {
		o.settles(p)
	}
}

// settles is told of an apply, and of a plan with no changes.
func (o *oracle) settles(p *process) {
	delete(o.destroyedWith, p.name)
	if code, present := p.commit.tree[p.name]; present && p.job.Build.Env[request.DestroyVariable] == p.name {
		o.destroyedWith[p.name] = code
	}
}

// terraformRuns returns what to call when Terraform has stopped.
func (o *oracle) terraformRuns(p *process, stack string) (stopped func()) {
	if other := o.terraform[stack]; other != nil {
		o.violate(oneAtATime, "%v runs beside %v", p, other)
	}
	o.terraform[stack], p.ranTerraform = p, true
	if limit := o.w.project.maxParallel; limit > 0 && len(o.terraform) > limit {
		o.violate(oneAtATime, "%v passes max_parallel", p)
	}
	return func() { delete(o.terraform, stack) }
}

// packerStarts counts only images that were usable when the job began: a
// preview and a deploy build share no lock, so one may finish while the other looks.
func (o *oracle) packerStarts(run *packerRun) {
	twins := slices.DeleteFunc(slices.Clone(o.w.cloud.runs), func(other *packerRun) bool {
		return other.recipe != run.recipe || other.usableSince == 0 || other.usableSince > run.by.began
	})
	if len(twins) == 0 {
		return
	}
	build := run.by.job.Build
	for _, asked := range slices.Backward(o.refreshes) {
		names := asked.build.Env[request.RefreshVariable]
		takenOver := asked.build.Number < build.Number && o.mayDeploy(asked.build) && o.deploys(build) &&
			(asked.lastBuild == 0 || build.Number <= asked.lastBuild)
		served := slices.ContainsFunc(twins, func(twin *packerRun) bool { return twin.refresh == asked })
		if (names == "all" || names == run.image) && (asked.build == build || takenOver) && !served {
			run.refresh = asked
			o.w.note(refreshed, "%v refreshes, as build %d asked", run.by, asked.build.Number)
			return
		}
	}
	o.violate(noNeedlessRun, "%v runs Packer, though %s has the same inputs", run.by, twins[0].amis[0].ID)
}

// mayDeploy is whether a build asked for the deploy branch, which is all that a later one can see before it has generated.
func (o *oracle) mayDeploy(b *fakebk.Build) bool {
	return b.Branch == deployBranch && (b.PullRequest == nil || b.PullRequest.Repository == "") && b.Tag == ""
}

// nothingRuns is told when no job is running and none can start, so that only people could move things on.
func (o *oracle) nothingRuns() {
	for _, build := range o.w.bk.Builds() {
		for _, j := range build.Jobs {
			if j.State() == fakebk.Limited {
				o.violate(neverStalled, "%v waits for its concurrency group, in which nothing runs", describe(j))
			}
		}
	}
}

// inspect holds all that is deployed to the newest deploy build's commit, if that build has passed.
func (o *oracle) inspect() (inspected bool) {
	var newest *fakebk.Build
	for _, build := range o.w.bk.Builds() {
		if o.deploys(build) {
			newest = build
		}
	}
	if newest == nil || isNarrowed(newest) || o.w.noToken || newest.State() != fakebk.BuildPassed {
		return false
	}
	for _, difference := range o.differences(newest) {
		o.violate(nothingLost, "build %d has passed, but %s", newest.Number, difference)
	}
	for _, request := range o.refreshes {
		if request.lastBuild == 0 {
			request.lastBuild = len(o.w.bk.Builds())
		}
	}
	return true
}

// isCarried reports whether every build since the last to apply a stack could see that it had.
func (o *oracle) isCarried(name string) bool {
	last := o.w.bk.Build(o.newest[name])
	return !o.w.reached[outage] && !slices.ContainsFunc(o.w.bk.Builds()[last.Number:], func(b *fakebk.Build) bool {
		// A generate job that is retried keeps the decision of its first try.
		beganBefore := slices.ContainsFunc(b.Jobs, func(j *fakebk.Job) bool { return o.w.processes[j] != nil && o.w.processes[j].began < o.generated[last] })
		return o.deploys(b) && !o.w.noToken && (o.generated[b] == 0 || beganBefore || o.w.reached[interleaved] && o.w.reached[generatedLate])
	})
}

// staysDestroyed is whether a stack was destroyed on request, with the code that it still has.
func (o *oracle) staysDestroyed(name string, now code) bool {
	then, destroyed := o.destroyedWith[name]
	return destroyed && then == now
}

func (o *oracle) differences(newest *fakebk.Build) (found []string) {
	cloud, c := o.w.cloud, o.w.repo.commits[newest.Commit]
	for _, spec := range o.w.project.images {
		run := cloud.runOf[cloud.lookUp(spec.name)]
		want := recipe{spec.name, c.tree[spec.name], cloud.runOf[cloud.lookUp(spec.parent)]}
		if run == nil || run.recipe != want || run.usableSince == 0 {
			found = append(found, fmt.Sprintf("the published %s (%s) is not made of %v and the published parent", spec.name, cloud.lookUp(spec.name), want.code))
			continue
		}
		for _, member := range run.amis {
			if published := cloud.published(spec.name, member.Region); len(published) != 1 || published[0] != member {
				found = append(found, fmt.Sprintf("%s is not the one published %s in %s", member.ID, spec.name, member.Region))
			}
		}
	}
	for _, spec := range o.w.project.stacks {
		code, present := c.tree[spec.name]
		if held := showsFreeze(newest); present && spec.channel() != "" && !held && cloud.lookUpBy(spec.tag(), spec.image) != cloud.lookUp(spec.image) {
			found = append(found, "the channel of "+spec.name+" is behind")
		}
		switch d, want := o.w.deployments[spec.name], o.w.resources(spec, code, cloud.lookUp(spec.image)); {
		case !present && d.live != "" && !spec.manual && o.isCarried(spec.name):
			if o.w.noteIf(true, orphanNamed); !shows(newest, "Stack "+spec.name+" is orphaned") && newest.Env[request.DestroyVariable] == "" {
				found = append(found, spec.name+" is an orphan, and is not named")
			}
		case !present || spec.manual:
		case d.live == "" && o.staysDestroyed(spec.name, code):
		case (d.live != want || !d.verified) && (o.isHeld(c, spec) || o.isHeld(o.tipAt[newest], spec) || o.rollbacks[newest]) && showsFreeze(newest):
			o.w.noteIf(true, heldByFreeze)
		case d.live != want:
			found = append(found, fmt.Sprintf("%s is %q, not %q", spec.name, d.live, want))
		case !d.verified:
			found = append(found, spec.name+" has not passed its checks")
		}
	}
	return found
}
