// Package pipeline turns a decision into Buildkite steps, and steps into YAML. It is pure.
package pipeline

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/request"
)

const (
	outOfMemoryRetries = 2
	lostAgentRetries   = 2
)

// Builder makes the steps of one build.
type Builder struct {
	Config   *config.Config
	Keys     record.Keys
	Launcher Launcher
	Decision *record.Decision
	BuildID  string
}

// Steps returns the generated pipeline. No step names a later one, so any prefix of it can be uploaded alone.
func (b Builder) Steps() []Step {
	var steps []Step
	for _, image := range b.Decision.Images {
		steps = append(steps, b.imageSteps(image)...)
	}
	settledBy, toCome := map[string][]string{}, map[string]int{}
	for _, stack := range b.Decision.Stacks {
		toCome[stack.Group]++
	}
	promoted := map[string]bool{}
	promote := func(name string) {
		if channel := b.Decision.Channel(name); channel != nil && !promoted[name] {
			steps, promoted[name] = append(steps, b.promoteStep(*channel, settledBy)), true
		}
	}
	for _, stack := range b.Decision.Stacks {
		for _, name := range stack.Channels {
			// A stack that is only validated waits for nothing, so it may come before the stacks that its channel waits for.
			if stack.IsPlanned() {
				promote(name)
			}
		}
		own := b.stackSteps(stack, settledBy)
		if len(own) > 0 {
			// Depending on a step includes whatever it uploads.
			settledBy[stack.Name] = []string{own[len(own)-1].Key()}
		}
		steps = append(steps, own...)
		if toCome[stack.Group]--; stack.Group == "" {
			continue
		}
		if settledBy[stack.Name] = append(settledBy[stack.Name], b.key("ask", stack.Group, 1)); toCome[stack.Group] == 0 {
			steps = append(steps, b.askStep(stack.Group))
		}
	}
	for _, channel := range b.Decision.Channels {
		promote(channel.Name)
	}
	if b.Decision.Comment {
		steps = append(steps, b.CommentStep(1, steps))
	}
	if b.Decision.Fork && len(steps) > 0 {
		steps = append([]Step{b.forkBlock()}, steps...)
	}
	return steps
}

func (b Builder) key(kind, name string, attempt int) string {
	key := kind + "-" + b.Keys.ID(name)
	if attempt > 1 {
		key += fmt.Sprintf("-%d", attempt)
	}
	return key
}

// ApprovalKey returns the key of the block before a stack's apply.
func (b Builder) ApprovalKey(stack string, attempt int) string {
	return b.key("approve", stack, attempt)
}

// ApplyKey returns the key of a stack's apply step.
func (b Builder) ApplyKey(stack string, attempt int) string { return b.key("apply", stack, attempt) }

func (b Builder) forkKey() string { return b.key("fork", b.Keys.Project, 1) }

func (b Builder) forkBlock() Step {
	step := newStep(b.forkKey(), nil)
	step["block"] = ":fork: Run this fork's code"
	step["prompt"] = "Packer and Terraform will run this fork's code with the agents' credentials. Read the change first."
	step["blocked_state"] = "running"
	return step.merge(b.attributes(config.StepApprove))
}

// commandSteps gives each job's step the start of its key and of its label, and its default timeout in minutes.
// The timeout keeps anything from holding a group for ever. An apply's is long because stopping
// one halfway does more harm than waiting.
var commandSteps = map[Job]struct {
	key, label string
	timeout    int
}{
	ImageValidate: {"image", ":packer: Validate", 20},
	ImageBuild:    {"image", ":packer: Build", 120},
	ImagePublish:  {"publish", ":label: Publish", 90},
	ImagePromote:  {"promote", ":arrow_up: Promote", 90},
	Validate:      {"validate", ":mag: Validate", 20},
	Plan:          {"plan", ":terraform: Plan", 120},
	Apply:         {"apply", ":rocket: Apply", 360},
	Unlock:        {"unlock", ":unlock: Unlock", 20},
	Ask:           {"ask", ":clipboard: Gather the plans of", 60},
	Comment:       {"comment", ":speech_balloon: Comment for", 10},
}

func (b Builder) command(job Job, name string, attempt int, dependsOn []string) Step {
	if b.Decision.Fork {
		dependsOn = append([]string{b.forkKey()}, dependsOn...)
	}
	kind := commandSteps[job]
	step := newStep(b.key(kind.key, name, attempt), dependsOn)
	step["label"], step["timeout_in_minutes"] = again(kind.label+" "+name, attempt), kind.timeout
	b.Launcher.launch(step, job, name, attempt)
	return step
}

func (s Step) exclusive(group, method string) {
	s["concurrency"], s["concurrency_group"], s["concurrency_method"] = 1, group, method
}

// Group names are shared by a whole organization; the id's hash covers the project.
func (b Builder) group(kind, id string) string {
	return strings.Join([]string{"pipeline-gen", b.Keys.ID(b.Keys.Project), kind, id}, "/")
}

func (b Builder) stackGroup(name string) string {
	if b.Decision.MaxParallel == 0 {
		return b.group("stack", b.Keys.ID(name))
	}
	hash := fnv.New32a()
	hash.Write([]byte(name))
	return b.group("slot", fmt.Sprint(uint64(hash.Sum32())%uint64(b.Decision.MaxParallel)))
}

// imageReady returns the key of the step after which an image can be used, if it has one.
func (b Builder) imageReady(name string) []string {
	switch image := b.Decision.Image(name); {
	case image == nil || image.Action != record.Build:
		return nil
	case b.Decision.Kind == record.Deploy:
		return []string{b.key("publish", name, 1)}
	}
	return []string{b.key("image", name, 1)}
}

func (b Builder) imageSteps(image record.Image) []Step {
	name := image.Name
	attributes := func(kind config.StepKind) map[string]any {
		return b.attributes(kind, b.Config.Image(name).Steps)
	}
	if image.Action == record.Validate {
		return []Step{b.command(ImageValidate, name, 1, nil).merge(attributes(config.StepImage)).retryIfLost()}
	}
	if image.Action != record.Build {
		return nil
	}

	build := b.command(ImageBuild, name, 1, b.imageReady(image.Parent))
	if b.Decision.Kind != record.Deploy {
		// Two quick pushes of the same inputs then share one Packer run.
		build.exclusive(b.group("preview", b.Keys.ID(name)+"/"+image.Inputs), "eager")
		return []Step{build.merge(attributes(config.StepImage)).retryIfLost()}
	}
	publish := b.command(ImagePublish, name, 1, []string{build.Key()})
	// In order, so that a later build sees what an earlier one published.
	build.exclusive(b.group("image", b.Keys.ID(name)), "ordered")
	publish.exclusive(b.group("image", b.Keys.ID(name)), "ordered")
	return []Step{build.merge(attributes(config.StepImage)).retryIfLost(), publish.merge(attributes(config.StepPublish))}
}

// settling returns the keys of the steps after which these stacks are settled.
func settling(stacks []string, settledBy map[string][]string) (keys []string) {
	for _, name := range stacks {
		for _, key := range settledBy[name] {
			// Many stacks share their group's key.
			if !strings.HasPrefix(key, "ask-") || !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

func (b Builder) promoteStep(channel record.Channel, settledBy map[string][]string) Step {
	image, _ := config.CutChannel(channel.Name)
	step := b.command(ImagePromote, channel.Name, 1, append(b.imageReady(image), settling(channel.After, settledBy)...))
	// Eager, since it waits for approvals, and must not hold up a later build meanwhile.
	step.exclusive(b.group("channel", b.Keys.ID(channel.Name)), "eager")
	return step.merge(b.attributes(config.StepPublish, b.Config.Image(image).Steps))
}

func (b Builder) stackSteps(stack record.Stack, settledBy map[string][]string) []Step {
	name, kind := stack.Name, b.Decision.Kind
	var steps []Step
	var before []string
	if b.Decision.Validates(stack) {
		validate := b.command(Validate, name, 1, nil)
		steps, before = append(steps, b.withAttributes(validate, config.StepValidate, name).retryIfLost()), append(before, validate.Key())
	}
	if !b.Decision.Plans(stack) {
		return steps
	}
	if stack.UnlockID != "" {
		unlock := b.unlockSteps(name)
		steps, before = append(steps, unlock...), append(before, unlock[len(unlock)-1].Key())
	}
	for _, image := range stack.Launches {
		before = append(before, b.imageReady(image)...)
	}
	if kind == record.Deploy {
		before = append(before, settling(stack.After, settledBy)...)
	}
	for _, channel := range stack.Channels {
		before = append(before, b.key("promote", channel, 1))
	}

	plan := b.planStep(name, 1, before)
	if !stack.Upfront {
		return append(steps, plan)
	}
	block := b.block(name, 1, []string{plan.Key()}, "Read this stack's plan in the annotations first. An answer given before the plan exists approves nothing.")
	// Buildkite lets a block be answered early. The answer becomes meta-data, which the plan job can see.
	block["fields"] = []any{map[string]any{
		"select": "Plan", "key": b.Keys.Answer(name), "default": b.Answer(),
		"options": []any{map[string]any{"label": "I have read this build's plan", "value": b.Answer()}},
	}}
	return append(steps, plan, b.withAttributes(block, config.StepApprove, name), b.applyStep(stack, 1, []string{block.Key()}))
}

// Answer is the value of an upfront block's field. It names the build, since a Rebuild may copy meta-data.
func (b Builder) Answer() string { return "read-" + cmp.Or(b.BuildID, "it") }

// ApplySteps returns what a plan job uploads when it finds changes.
func (b Builder) ApplySteps(stack record.Stack, attempt int, ask bool, prompt string) []Step {
	if !ask {
		return []Step{b.applyStep(stack, attempt, nil)}
	}
	block := b.withAttributes(b.block(stack.Name, attempt, nil, prompt), config.StepApprove, stack.Name)
	return []Step{block, b.applyStep(stack, attempt, []string{block.Key()})}
}

// Replan returns what an apply job uploads when its plan is stale.
func (b Builder) Replan(stack string, attempt int) []Step {
	return []Step{b.planStep(stack, attempt, nil)}
}

func (b Builder) withAttributes(step Step, kind config.StepKind, stack string) Step {
	if orphan := b.Decision.Orphan(stack); orphan.Name != "" {
		// Today's queue and approvers win over those of its last commit.
		return step.merge(b.attributes(kind, orphan.Steps, b.Config.Former(stack, orphan.Dir, orphan.FoundBy).Steps))
	}
	return step.merge(b.attributes(kind, b.Config.Stack(stack).Steps))
}

// attributes returns what the configuration gives a kind of step in this build. A drift check counts as a deploy build.
func (b Builder) attributes(kind config.StepKind, own ...config.Steps) map[string]any {
	build := config.OnDeploy
	if b.Decision.Kind == record.Preview {
		build = config.OnPreview
	}
	return config.StepAttributes(build, kind, append([]config.Steps{b.Config.Steps}, own...)...)
}

func again(label string, attempt int) string {
	if attempt > 1 {
		return fmt.Sprintf("%s (attempt %d)", label, attempt)
	}
	return label
}

func (b Builder) planStep(name string, attempt int, dependsOn []string) Step {
	step := b.command(Plan, name, attempt, dependsOn)
	// Eager, so that a job which still waits for something holds nobody up.
	step.exclusive(b.stackGroup(name), "eager")
	step["retry"] = map[string]any{"automatic": []any{map[string]any{"exit_status": ExitOutOfMemory, "limit": outOfMemoryRetries}}}
	switch b.Decision.Kind {
	case record.Preview:
		step["soft_fail"] = []any{map[string]any{"exit_status": ExitPending}}
	case record.Drift:
		// A drift check leaves no record for its jobs to read.
		step["env"] = map[string]any{request.ModeVariable: string(record.Drift)}
	}
	return b.withAttributes(step, config.StepPlan, name).retryIfLost()
}

func (b Builder) block(name string, attempt int, dependsOn []string, prompt string) Step {
	step := newStep(b.ApprovalKey(name, attempt), dependsOn)
	step["block"], step["prompt"] = again(":raised_hand: Approve "+name, attempt), prompt
	return step
}

func (b Builder) applyStep(stack record.Stack, attempt int, dependsOn []string) Step {
	step := b.command(Apply, stack.Name, attempt, dependsOn)
	step.exclusive(b.stackGroup(stack.Name), "eager")
	step["retry"] = map[string]any{"automatic": false}
	if !stack.Upfront {
		step["soft_fail"] = []any{map[string]any{"exit_status": ExitReplanned}}
	}
	return b.withAttributes(step, config.StepApply, stack.Name)
}

func (b Builder) unlockSteps(name string) []Step {
	block := newStep(b.key("approve-unlock", name, 1), nil)
	block["block"] = ":warning: Release the state lock of " + name
	block["prompt"] = "Release it only if its holder is dead. Two writers at once can corrupt the state."
	unlock := b.command(Unlock, name, 1, []string{block.Key()})
	unlock.exclusive(b.stackGroup(name), "eager")
	unlock["retry"] = map[string]any{"automatic": false}
	// The lock may be gone already. If it is not, the plan says who holds it.
	unlock["soft_fail"] = []any{map[string]any{"exit_status": 1}}
	return []Step{b.withAttributes(block, config.StepApprove, name), b.withAttributes(unlock, config.StepApply, name)}
}
