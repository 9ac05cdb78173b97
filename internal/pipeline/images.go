package pipeline

import (
	"reflect"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/record"
)

func (b Builder) imageSteps(task record.Task, after []string) []Step {
	name := task.Name
	attributes := func(kind config.StepKind) map[string]any { return b.attributes(kind, b.Config.Image(name).Steps) }
	if task.Do == record.Validate {
		return []Step{b.command(ImageValidate, name, 1, nil).merge(attributes(config.StepImage)).retryIfLost()}
	}
	build := b.command(ImageBuild, name, 1, after)
	if task.Do == record.Build {
		// Two quick pushes of the same inputs then share one Packer run.
		build.exclusive(b.group("preview", b.Keys.ID(name)+"/"+task.Fingerprint), "eager")
		return []Step{build.merge(attributes(config.StepImage)).retryIfLost()}
	}
	if sameJob(attributes(config.StepImage), attributes(config.StepPublish)) {
		both := b.command(ImageBuildPublish, name, 1, after)
		both.exclusive(b.group("image", b.Keys.ID(name)), "ordered")
		return []Step{both.merge(attributes(config.StepImage)).retryIfLost()}
	}
	publish := b.command(ImagePublish, name, 1, []string{build.Key()})
	// The group is ordered, so that a later build sees what an earlier one published.
	build.exclusive(b.group("image", b.Keys.ID(name)), "ordered")
	publish.exclusive(b.group("image", b.Keys.ID(name)), "ordered")
	return []Step{build.merge(attributes(config.StepImage)).retryIfLost(), publish.merge(attributes(config.StepPublish))}
}

// sameJob reports whether an image would be built and published on one queue, with the same plugins and variables. One
// job then does both, which saves a dispatch: the build mostly just finds the pull request's AMI. That job gets the
// build's timeout.
func sameJob(build, publish map[string]any) bool {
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
