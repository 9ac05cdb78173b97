package pipeline

import (
	"slices"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/record"
)

// RolloutSteps returns the steps that follow a stack's rollout and then settle it.
func (b Builder) RolloutSteps(task record.Task, attempt int, dependsOn []string) []Step {
	// It is in no concurrency group, so that neither a rollback nor a newer deploy waits for it. However it ends, the next step judges.
	follow := b.withAttributes(b.command(Follow, task.Name, attempt, dependsOn), config.StepApply, task)
	delete(follow, "retry")
	follow["soft_fail"] = true
	settle := b.command(Settle, task.Name, attempt, []string{follow.Key()})
	settle.exclusive(b.stackGroup(task), "eager")
	return []Step{follow.retryIfLost(), b.withAttributes(settle, config.StepApply, task).retryIfLost()}
}

// HasRolloutSteps reports whether a task has them from the start. Where only generate may upload, a stack that launches an image does.
func HasRolloutSteps(decision *record.Decision, task record.Task) bool {
	return decision.Sealed && task.Applies() && task.Follows && !task.Request.Destroy &&
		slices.ContainsFunc(task.Reads, func(read record.Read) bool { return read.Item.Kind != record.Stack })
}

// AskedPromotion returns a block, and the promotion again behind it.
func (b Builder) AskedPromotion(task record.Task, prompt string) []Step {
	block := newStep(b.key("approve-promote", task.Name, 1), nil)
	block["block"], block["prompt"] = b.label(":raised_hand: Approve "+task.Name, 1), prompt
	return []Step{block.merge(b.attributes(config.StepApprove)), b.promoteStep(task, 2, []string{block.Key()})}
}
