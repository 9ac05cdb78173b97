package pipeline

import (
	"fmt"
	"reflect"
	"slices"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/record"
)

func (b Builder) imageSteps(task record.Task, after []string) []Step {
	name := task.Name
	attributes := func(kind config.StepKind) map[string]any { return b.attributes(kind, b.Config.Image(name).Steps) }
	if task.Do == record.Validate {
		return []Step{b.command(ImageValidate, name, 1, nil).merge(attributes(config.StepImage)).retryIfLost()}
	}
	if task.Do == record.Build {
		build := b.command(ImageBuild, name, 1, after)
		// Two quick pushes of the same inputs then share one Packer run.
		build.exclusive(b.group("preview", b.Keys.ID(name)+"/"+task.Fingerprint), "eager")
		return []Step{build.merge(attributes(config.StepImage)).retryIfLost()}
	}
	var steps []Step
	if !task.Asks.IsZero() {
		steps = append(steps, b.imageBlock(task, after))
	}
	// The group is ordered, so that a later build sees what an earlier one published. A job that waits holds its place
	// in such a group, unless it waits for a block itself. So each step names every block that is before it.
	ordered := func(job Job, dependsOn []string) Step {
		step := b.command(job, name, 1, slices.Concat(dependsOn, b.imageBlocks(task)))
		step.exclusive(b.group("image", b.Keys.ID(name)), "ordered")
		return step
	}
	if b.isOneJob(name) {
		return append(steps, ordered(ImageBuildPublish, after).merge(attributes(config.StepImage)).retryIfLost())
	}
	build := ordered(ImageBuild, after).merge(attributes(config.StepImage)).retryIfLost()
	return append(steps, build, ordered(ImagePublish, []string{build.Key()}).merge(attributes(config.StepPublish)))
}

// imageBlocks returns the keys of the blocks of an image, and of the ancestors that it waits for.
func (b Builder) imageBlocks(task record.Task) (keys []string) {
	for _, parent := range task.Waits(record.Image) {
		keys = b.imageBlocks(b.Decision.On(record.ImageItem(parent)))
	}
	if !task.Asks.IsZero() {
		keys = append(keys, b.key("approve-image", task.Name, 1))
	}
	return keys
}

func (b Builder) imageBlock(task record.Task, dependsOn []string) Step {
	block := newStep(b.key("approve-image", task.Name, 1), dependsOn)
	block["block"] = b.label(":raised_hand: Approve image "+task.Name, 1)
	block["prompt"] = b.Decision.Origin() + "It asks since " + task.Asks.Text + ". Build and publish it?"
	if b.Decision.Rollback {
		block["prompt"] = fmt.Sprint("This is a rollback. ", block["prompt"])
	}
	return block.merge(b.attributes(config.StepApprove, b.Config.Image(task.Name).Steps)).forTeams(task.Rules.Teams)
}

// isOneJob reports whether an image would be built and published on one queue, with the same plugins and variables. One
// job then does both, which saves a dispatch: the build mostly just finds the pull request's AMI. That job gets the
// build's timeout.
func (b Builder) isOneJob(image string) bool {
	own := b.Config.Image(image).Steps
	build, publish := b.attributes(config.StepImage, own), b.attributes(config.StepPublish, own)
	delete(build, "timeout_in_minutes")
	delete(publish, "timeout_in_minutes")
	return reflect.DeepEqual(build, publish)
}

func (b Builder) promoteStep(task record.Task, attempt int, after []string) Step {
	image, _ := config.CutChannel(task.Name)
	step := b.command(ImagePromote, task.Name, attempt, after)
	// The group is eager, because this step waits for approvals, and must not hold up a later build meanwhile.
	step.exclusive(b.group("channel", b.Keys.ID(task.Name)), "eager")
	return step.merge(b.attributes(config.StepPublish, b.Config.Image(image).Steps))
}
