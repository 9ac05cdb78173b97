package fakebk

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"
)

var (
	validKey      = regexp.MustCompile(`^[A-Za-z0-9_:-]{1,100}$`)
	validFieldKey = regexp.MustCompile(`^[A-Za-z0-9/_-]+$`)
	uuidShaped    = regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
)

// Upload adds steps directly after the job's own: all of them, or with an error none.
func (j *Job) Upload(steps []Step) error {
	build := j.Build
	if j.state != Running {
		return fmt.Errorf("a job that is %s cannot upload steps", j.State())
	}
	if limit := build.bk.Limits.UploadsPerBuild; build.Uploads >= limit {
		return fmt.Errorf("the build has reached its limit of %d pipeline uploads", limit)
	}
	if err := build.check(steps); err != nil {
		return err
	}
	build.Uploads++
	build.add(steps, j.node)
	return nil
}

// UploadYAML parses a pipeline and uploads it.
func (j *Job) UploadYAML(pipeline []byte) error {
	steps, err := Parse(pipeline)
	if err != nil {
		return err
	}
	return j.Upload(steps)
}

func (b *Build) check(steps []Step) error {
	var all []*Step
	for i := range steps {
		all = append(all, &steps[i])
		for k := range steps[i].Steps {
			all = append(all, &steps[i].Steps[k])
		}
	}
	jobs, keys := 0, map[string]bool{}
	for _, step := range all {
		if err := checkStep(step); err != nil {
			return err
		}
		if step.Key != "" && (keys[step.Key] || b.HasStep(step.Key)) {
			return fmt.Errorf("the key %q has already been used by another step in this build", step.Key)
		}
		keys[step.Key] = true
		if step.Kind != Group {
			jobs++
		}
	}
	if limit := b.bk.Limits.JobsPerUpload; jobs > limit {
		return fmt.Errorf("the upload has %d jobs, over the limit of %d", jobs, limit)
	}
	return b.checkRoomFor(jobs)
}

func (b *Build) checkRoomFor(jobs int) error {
	if limit := b.bk.Limits.JobsPerBuild; len(b.Jobs)+jobs > limit {
		return fmt.Errorf("the build would have %d jobs, over the limit of %d", len(b.Jobs)+jobs, limit)
	}
	return nil
}

func checkStep(step *Step) error {
	switch {
	case step.Key != "" && (!validKey.MatchString(step.Key) || uuidShaped.MatchString(step.Key)):
		return fmt.Errorf("the key %q must be at most 100 letters, digits, underscores, dashes and colons, and no UUID", step.Key)
	case step.Kind == Group && len(step.Steps) == 0:
		return errors.New("a group needs at least one step")
	case slices.ContainsFunc(step.Steps, func(member Step) bool { return member.Kind == Group }):
		return errors.New("groups cannot be nested")
	case (step.Concurrency > 0) != (step.ConcurrencyGroup != ""):
		return errors.New("`concurrency` and `concurrency_group` go together")
	case step.ConcurrencyGroup != "" && step.Kind != Command:
		return errors.New("only command steps take a concurrency group")
	case utf8.RuneCountInString(step.ConcurrencyGroup) > 200:
		return errors.New("a concurrency group's name is at most 200 characters")
	case slices.ContainsFunc(step.AutomaticRetries, func(rule RetryRule) bool { return rule.Limit > 10 }):
		return errors.New("an automatic retry's limit is at most 10")
	}
	for _, field := range step.Fields {
		if !validFieldKey.MatchString(field.Key) {
			return fmt.Errorf("the field key %q must be letters, digits, slashes, dashes and underscores", field.Key)
		}
	}
	return nil
}

// add places checked steps in the build. uploader is nil for the pipeline's own.
func (b *Build) add(steps []Step, uploader *node) {
	var added []*node
	var create func(step *Step) *node
	create = func(step *Step) *node {
		n := &node{step: step, id: b.bk.newID(), age: b.bk.ticks, build: b, uploader: uploader}
		added = append(added, n)
		if step.Key != "" {
			b.byKey[step.Key] = n
		}
		if step.Kind == Command || step.asks() {
			n.newJob()
		}
		for i := range step.Steps {
			member := create(&step.Steps[i])
			member.group, n.members = n, append(n.members, member)
		}
		return n
	}
	nodes := make([]*node, len(steps))
	for i := range steps {
		nodes[i] = create(&steps[i])
	}
	b.place(nodes, uploader)

	// Buildkite may forgive a key that a later upload brings. The model does not.
	for _, n := range added {
		for _, dependency := range n.step.DependsOn {
			n.named = append(n.named, b.byKey[dependency.Key])
		}
	}
	linkImplicitOrder(b.top)
	b.version++
}

// place inserts nodes after their uploader. From inside a group, bare steps join
// that group (a guess), and an upload that has groups follows it.
func (b *Build) place(nodes []*node, uploader *node) {
	if uploader == nil {
		b.top = nodes
		return
	}
	uploader.uploaded = append(uploader.uploaded, nodes...)
	group := uploader.group
	switch {
	case group == nil:
		b.top = insertAfter(b.top, uploader, nodes)
	case slices.ContainsFunc(nodes, func(n *node) bool { return n.step.Kind == Group }):
		b.top = insertAfter(b.top, group, nodes)
	default:
		group.members = insertAfter(group.members, uploader, nodes)
		for _, n := range nodes {
			n.group = group
		}
	}
}

func insertAfter(list []*node, anchor *node, nodes []*node) []*node {
	return slices.Insert(slices.Clone(list), slices.Index(list, anchor)+1, nodes...)
}

// linkImplicitOrder makes waits and blocks follow all earlier steps and hold later ones, within their group.
func linkImplicitOrder(siblings []*node) {
	var barriers []*node
	for i, n := range siblings {
		switch {
		case n.step.DependsOn != nil:
		case n.step.holdsLaterSteps():
			n.follows = siblings[:i]
		default:
			n.follows = barriers
		}
		if n.step.holdsLaterSteps() {
			barriers = append(barriers, n)
		}
		linkImplicitOrder(n.members)
	}
}
