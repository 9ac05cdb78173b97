package simulation

import (
	"math/rand/v2"
	"slices"

	"pipeline-gen/internal/request"
	"pipeline-gen/internal/testkit/fakebk"
)

// schedule plays one random history: builds amid faults, then a calm in which
// the newest must pass, then what people may still do to the older ones.
type schedule struct {
	*world
	dice
	// killRate is the chance in a hundred that a paused job is killed.
	killRate int
	// freezes and deleteRate keep most schedules to the plain case.
	freezes    bool
	deleteRate int
	// slow builds get no agent, and no answer, for the time being.
	slow map[*fakebk.Build]bool
}

func play(seed uint64, tracing bool) *world {
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	s := &schedule{world: newWorld(randomProject(d)), dice: d, killRate: pick(d, []int{0, 3, 10}), slow: map[*fakebk.Build]bool{}}
	defer s.close()
	s.freezes, s.deleteRate = d.chance(30), pick(d, []int{3, 3, 30})
	s.tracing, s.noToken = tracing, d.chance(5)
	s.bk.Guesses = fakebk.Guesses{UploadsOutliveFailure: d.chance(50), RebuildCopiesMetaData: d.chance(50), RebuildKeepsSource: d.chance(50)}
	s.logf("no token: %v; guesses: %+v", s.noToken, s.bk.Guesses)

	if first := s.push(func(tree) {}); d.chance(70) {
		s.drain(func() bool { return s.answerReady(first) })
	}
	s.storm()
	s.calm()
	s.stragglers()
	return s.world
}

func (s *schedule) sound() bool { return len(s.oracle.violations) == 0 }

func (s *schedule) storm() {
	perThousand := pick(s.dice, []int{0, 5, 20})
	s.fails = func(_ *process, c call) bool {
		// These are few among a job's calls, and the ones that fail most.
		if c == restRequest || c == verify || c == gitCompare || c == upload {
			return s.IntN(1000) < 4*perThousand
		}
		return s.IntN(1000) < perThousand
	}
	for range 2 + s.IntN(4) {
		for _, build := range s.bk.Builds() {
			s.slow[build] = s.chance(15)
		}
		s.slow[s.trigger()] = s.chance(20)
		for turns := pick(s.dice, []int{0, 5, 15, 30, 60, 100}); turns > 0 && s.sound(); turns-- {
			s.turn()
			s.noteIf(s.oracle.inspect(), inspectedMidway)
		}
	}
}

// edit draws from few versions, so that code often comes back to what it was.
func (s *schedule) edit(t tree) {
	for range 1 + s.IntN(2) {
		name := pick(s.dice, s.project.names())
		c := t[name]
		if s.freezes && s.repo.layout.Stack(name) != nil && s.chance(40) {
			c.frozen = !c.frozen
		} else if s.chance(15) {
			c.comment = 1 - c.comment
		} else {
			c.version = (c.version + 1 + s.IntN(3)) % 4
			c.destroys = c.version == 3
		}
		t[name] = c
	}
	// Nothing rests on the last stack, so it can come and go.
	if s.chance(s.deleteRate) {
		delete(t, s.project.stacks[len(s.project.stacks)-1].name)
	}
}

func (s *schedule) trigger() *fakebk.Build {
	last := s.project.stacks[len(s.project.stacks)-1].name
	reads := pick(s.dice, s.project.stacks).reads
	switch roll := s.IntN(100); {
	case s.tip().graph.Stack(last) == nil && s.chance(40):
		return s.newBuild(map[string]string{request.DestroyVariable: last})
	case s.freezes && s.chance(10):
		return s.freezeWhileAsking(pick(s.dice, s.project.stacks).name)
	case len(reads) > 0 && s.chance(30):
		return s.changeWhatIsRead(pick(s.dice, reads))
	case s.chance(2):
		return s.newBuild(map[string]string{request.DestroyVariable: last})
	case s.chance(6) || s.freezes && s.chance(20):
		only := map[string]string{request.OnlyVariable: pick(s.dice, s.project.names()) + "," + pick(s.dice, s.project.names())}
		return s.build("a narrowed build", fakebk.Trigger{Source: fakebk.SourceUI, Env: only, Commit: pick(s.dice, []*commit{s.tip(), s.tip(), s.tip().parent}).id})
	case s.repo.branches["feature"] != nil && roll < 50:
		return s.merge("feature")
	case roll < 5 && s.tip().parent != s.repo.root && !s.noToken:
		return s.lateWebhook(s.tip().parent)
	case roll < 10:
		return s.pushWithPullRequest(s.edit)
	case roll < 30:
		return s.push(s.edit)
	case roll < 38:
		// Undone so soon that the first build may generate last.
		s.slow[s.push(s.edit)] = true
		return s.revert(s.tip())
	case roll < 50:
		return s.revert(s.tip())
	case roll < 65:
		return s.pullRequest("feature", s.edit)
	case roll < 78:
		return s.rebuild(pick(s.dice, s.bk.Builds()))
	case roll < 90 && len(s.project.images) > 0:
		return s.refresh(pick(s.dice, []string{"all", pick(s.dice, s.project.images).name}))
	case roll < 94:
		return s.push(func(tree) {})
	case roll < 97:
		return s.newBuild(nil)
	case roll < 98:
		return s.forkOfMain(s.edit)
	case roll < 99:
		return s.tagNamedMain(s.tip())
	}
	return s.buildOffBranch(s.edit)
}

// freezeWhileAsking freezes a stack whose block waits, answers that, and starts a hotfix. Chance alone seldom does all three.
func (s *schedule) freezeWhileAsking(name string) *fakebk.Build {
	nothing := func() bool { return false }
	asking := s.push(change(name))
	s.drain(nothing)
	s.push(func(t tree) { t[name] = code{version: t[name].version, frozen: true} })
	s.drain(nothing)
	s.drain(func() bool { return s.answerReady(asking) })
	return s.newBuild(map[string]string{request.OnlyVariable: name})
}

// changeWhatIsRead settles what is carried first, since a carried reader is not conditional.
func (s *schedule) changeWhatIsRead(name string) *fakebk.Build {
	settling := s.push(change())
	s.drain(func() bool { return s.answerReady(settling) })
	return s.push(change(name))
}

func (s *schedule) turn() {
	switch build, roll := pick(s.dice, s.bk.Builds()), s.IntN(100); {
	case roll < 1:
		s.cancelBuild(build)
	case roll < 4:
		if build.Skip() == nil {
			s.note(skipped, "build %d is skipped", build.Number)
		}
	case roll < 5:
		// As `terraform apply -refresh-only` does in a terminal.
		name := pick(s.dice, s.project.stacks).name
		s.deployments[name].Serial++
		s.logf("the serial of %s moves", name)
	case roll < 15:
		s.retryOne(build)
	case roll < 25:
		s.answerAny()
	default:
		if !s.work() && s.chance(50) {
			s.answerAny()
		}
	}
}

// work starts a job or lets one go on for a few calls, and reports whether there was any.
func (s *schedule) work() bool {
	var p *process
	if len(s.running) == 0 || s.chance(40) {
		runnable := s.bk.Runnable()
		if len(runnable)+len(s.running) == 0 {
			s.oracle.nothingRuns()
		}
		if runnable = slices.DeleteFunc(runnable, func(j *fakebk.Job) bool { return s.slow[j.Build] }); len(runnable) > 0 {
			p = s.start(pick(s.dice, runnable))
		}
	}
	if p == nil && len(s.running) == 0 {
		return false
	} else if p == nil {
		p = pick(s.dice, s.running)
	}
	s.noteIf(slices.ContainsFunc(s.running, func(other *process) bool { return other.job.Build != p.job.Build }), interleaved)

	calls := s.IntN(30)
	paused := p.runUntil(func(c call) bool {
		calls--
		return calls < 0 || isCritical(c) && s.chance(20)
	})
	killRate := s.killRate
	if isCritical(p.pausedAt) {
		killRate *= 3
	}
	if paused && s.chance(killRate) {
		p.die(pick(s.dice, []int{137, fakebk.AgentLost}))
	}
	return true
}

// isCritical picks the calls at which a job has done half of something.
func isCritical(c call) bool {
	return c == applySavesPart || c == applySavesAll || c == ec2Write || c == upload || c == uploadReply || c == planEnds
}

// answerAny answers a block of any build, now and then one whose earlier steps have not finished.
func (s *schedule) answerAny() {
	var blocks []*fakebk.Job
	early := s.chance(15)
	for _, build := range s.bk.Builds() {
		for _, block := range build.OpenBlocks() {
			if !s.slow[build] && (early || block.HoldsBuild()) {
				blocks = append(blocks, block)
			}
		}
	}
	if len(blocks) > 0 {
		s.answer(pick(s.dice, blocks))
	}
}

func (s *schedule) answerReady(b *fakebk.Build) bool {
	blocks := slices.DeleteFunc(b.OpenBlocks(), func(block *fakebk.Job) bool { return !block.HoldsBuild() })
	if len(blocks) > 0 {
		s.answer(pick(s.dice, blocks))
	}
	return len(blocks) > 0
}

func (s *schedule) retryOne(b *fakebk.Build) {
	for _, at := range s.Perm(len(b.Jobs)) {
		if j := b.Jobs[at]; (j.State() != fakebk.Passed || j.Step.RetryWhenPassed) && s.retry(j) != nil {
			return
		}
	}
}

// drain works until nothing can run and whenIdle has nothing to add.
func (s *schedule) drain(whenIdle func() bool) {
	for s.sound() && (s.work() || whenIdle()) {
		s.oracle.inspect()
	}
}

// calm pushes a commit that changes nothing but may end a freeze, and answers only its blocks. It must pass, and so bring all that was left undone.
func (s *schedule) calm() {
	s.fails, s.killRate = nothingFails, 0
	// An older build may make an upfront plan stale, which takes one more build.
	const tries = 2
	thaws := s.chance(70)
	for try := range tries {
		build := s.push(func(t tree) {
			for name, c := range t {
				c.frozen = c.frozen && !thaws
				t[name] = c
			}
		})
		for _, older := range s.bk.Builds()[:build.Number-1] {
			// A build that has not started can wait for an agent without holding a place in any group.
			s.slow[older] = try == 0 && older.Uploads == 0 && s.chance(50)
		}
		s.drain(func() bool { return s.answerReady(build) })
		if !s.sound() || build.State() == fakebk.BuildPassed {
			return
		}
	}
	s.oracle.violate(neverStalled, "nothing failed and all their blocks were answered, yet the last %d builds did not pass", tries)
}

// stragglers must not undo what the newest build has deployed.
func (s *schedule) stragglers() {
	clear(s.slow)
	for _, at := range s.Perm(len(s.bk.Builds())) {
		build := s.bk.Builds()[at]
		if s.chance(50) {
			s.retryOne(build)
		}
		s.drain(func() bool {
			answered := s.answerReady(build)
			s.noteIf(answered, answeredLate)
			return answered
		})
	}
}
