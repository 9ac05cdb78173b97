package simulation

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"pipeline-gen/internal/bundle"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/stack"
)

const halfApplied = "half applied"

// deployment is one stack's state and resources.
type deployment struct {
	record.State
	// live describes the resources, and output is what the state last recorded of them.
	live, output string
	// major is a second output, which only some changes move. A killed apply may have moved it already.
	major    string
	version  int
	verified bool
}

// savedPlan is a plan with changes. It holds the values that were read when it was made.
type savedPlan struct {
	// text is unique, and stands for both the plan file and its wording.
	text            string
	by              *process
	state           record.State
	from            string
	target, major   string
	version         int
	harmless, warns bool
}

// resources describes what a stack's code asks for, given its AMI and the present outputs of the stacks that it needs.
func (w *world) resources(spec stackSpec, c code, ami string) string {
	text := fmt.Sprintf("%s v%d", spec.name, c.version)
	if ami != "" {
		text += " on " + ami
	}
	for _, upstream := range spec.needs {
		text += " (" + w.deployments[upstream].output + ")"
	}
	for _, upstream := range spec.reads {
		text += " [" + w.deployments[upstream].major + "]"
	}
	return text
}

// major moves with every second version, and with the same output of each stack that is read, so that chains form.
func (w *world) major(spec stackSpec, c code) string {
	text := fmt.Sprint(c.version / 2)
	for _, upstream := range spec.reads {
		text += "." + w.deployments[upstream].major
	}
	return text
}

// terraform is a job's run.Stacks. It takes no state lock, so that an overlap shows.
type terraform struct{ *process }

func (t terraform) Validate(ctx context.Context, _ *graph.Stack) error {
	return t.reach(ctx, terraformInit)
}

func (t terraform) Unlock(context.Context, *graph.Stack, string) error {
	return errors.New("the simulated states have no locks")
}

func (t terraform) Plan(ctx context.Context, request stack.PlanRequest) (*stack.Plan, error) {
	if err := t.reach(ctx, terraformInit); err != nil {
		return nil, err
	}
	name := request.Stack.Name
	defer t.oracle.terraformRuns(t.process, name)()
	spec, d, c := t.project.stack(name), t.deployments[name], t.commit.tree[name]
	ami := request.ImageVars["ami"]
	if spec.image != "" && !spec.byVariable {
		ami = t.cloud.lookUpBy(spec.tag(), spec.image)
	}
	if spec.image != "" && ami == "" {
		return nil, errors.New("the stack has no AMI to launch")
	}
	target := t.resources(spec, c, ami)
	if request.Destroy {
		target = ""
	}
	plan := &stack.Plan{Changes: target != d.live, State: d.State}
	if ami != "" && !request.Destroy && (spec.byVariable || request.FindLaunched) {
		plan.Launched = []string{ami}
	}
	if plan.Changes {
		t.describeChanges(plan, request, target)
	}
	if err := t.reach(ctx, planEnds); err != nil {
		return nil, err
	}
	if t.unchanged = !plan.Changes; t.unchanged && request.Destroy {
		t.oracle.nothingToDestroy(t.process)
	}
	if t.unchanged && request.Verify {
		return plan, t.verify(ctx, d)
	}
	return plan, nil
}

func (t terraform) describeChanges(plan *stack.Plan, request stack.PlanRequest, target string) {
	name := request.Stack.Name
	d, c := t.deployments[name], t.commit.tree[name]
	saved := &savedPlan{text: fmt.Sprintf("plan %d.", len(t.plans)+1), by: t.process, state: d.State, target: target, major: t.major(t.project.stack(name), c), version: c.version}
	switch {
	case request.Destroy:
		saved.warns = true
		plan.Counts.Destroy, plan.Warnings = 2, []notice.Warning{notice.DestroyRequested.With()}
	case d.Resources == 0:
		saved.warns = true
		plan.Counts.Add, plan.Warnings = 1, []notice.Warning{notice.EmptyState.With("")}
	case c.destroys && c.version != d.version:
		plan.Counts.Destroy = 1
	default:
		plan.Counts.Change, saved.harmless = 1, true
	}
	t.describeEdit(plan, saved)
	plan.Text, t.plans[saved.text] = saved.text, saved
	if request.Purpose == stack.ToApply {
		plan.Bundle = &bundle.Bundle{Manifest: bundle.Manifest{Stack: name, Commit: t.commit.id, State: d.State}, Plan: []byte(saved.text)}
	}
	t.logf("%v makes %s Its goal: %s", t.process, saved.text, target)
	t.oracle.planMade(saved)
}

func (t terraform) Apply(ctx context.Context, request stack.ApplyRequest) error {
	if err := t.reach(ctx, terraformInit); err != nil {
		return err
	}
	defer t.oracle.terraformRuns(t.process, request.Stack.Name)()
	d, plan := t.deployments[request.Stack.Name], t.plans[string(request.Bundle.Plan)]
	if request.ChecksOnly && plan.target != "" && (request.Left == nil || *request.Left != d.State) {
		return fmt.Errorf("%w: the state has changed since the apply", bundle.ErrStale)
	}
	if request.ChecksOnly {
		t.note(checksRetried, "%v runs only the checks", t.process)
		return t.verify(ctx, d)
	}
	if plan.state != d.State {
		t.note(stateMoved, "%v finds that the state has moved", t.process)
		return fmt.Errorf("%w: the state has changed", bundle.ErrStale)
	}
	if err := request.Starting(d.State); err != nil {
		return err
	}
	before := d.major
	err := t.change(ctx, d, plan)
	after, moved := d.State, []string{"all"}
	if d.major != before {
		moved = append(moved, "major")
	}
	request.Moved(moved)
	if err := errors.Join(err, request.Ended(&after, err == nil)); err != nil {
		return err
	}
	return t.verify(ctx, d)
}

// change can stop with nothing touched, with resources changed and the serial not, or with both moved.
func (t terraform) change(ctx context.Context, d *deployment, plan *savedPlan) error {
	if err := t.reach(ctx, applyStarts); err != nil {
		return err
	}
	t.note(applied, "%v applies %s", t.process, plan.text)
	t.oracle.applyStarts(t.process, plan)
	d.live, d.verified = halfApplied, false
	if err := t.reach(ctx, applySavesPart); err != nil {
		return err
	}
	if d.Serial++; d.Lineage == "" {
		d.Lineage = "lineage of " + plan.text
	}
	d.Resources, d.major = 2, plan.major
	if err := t.reach(ctx, applySavesAll); err != nil {
		return err
	}
	d.Serial++
	if plan.target == "" {
		t.note(destroyed, "%v destroys", t.process)
		d.Resources = 0
	}
	d.live, d.output, d.version = plan.target, plan.target, plan.version
	return nil
}

func (t terraform) verify(ctx context.Context, d *deployment) error {
	err := t.reach(ctx, verify)
	d.verified = d.verified || err == nil
	for id, run := range t.cloud.runOf {
		if err == nil && strings.HasPrefix(d.live, fmt.Sprintf("%s v%d on %s", t.name, d.version, id)) {
			run.ranOn = append(run.ranOn, t.name)
		}
	}
	return err
}
