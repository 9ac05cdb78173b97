package pipeline

import (
	"pipeline-gen/internal/config"
	"pipeline-gen/internal/record"
)

// GroupKey returns the key of the block that a group's stacks share.
func (b Builder) GroupKey(group string) string { return b.key("approve-group", group, 1) }

// askStep runs when its group's plans have ended, however they did.
func (b Builder) askStep(group string) Step {
	members := b.Decision.Members(group)
	step := b.command(Ask, group, 1, nil)
	for _, stack := range members {
		b.waitForPlans(step, []string{stack.Name})
	}
	// It needs no credentials, only an agent that can run the plugin, so it takes the attributes of a plan step.
	return b.withAttributes(step, config.StepPlan, members[0]).retryIfLost()
}

// GroupSteps returns what a group's job uploads: one block for the plans that ask, and an apply step for each plan.
func (b Builder) GroupSteps(group string, asking, unasked []record.Task, counts, prompt string) (steps []Step) {
	if len(asking) > 0 {
		block := newStep(b.GroupKey(group), nil)
		block["block"], block["prompt"] = b.label(":raised_hand: Approve "+group, 1)+": "+counts, prompt
		steps = append(steps, b.forApprovers(block, asking[0]))
	}
	for _, stack := range asking {
		steps = append(steps, b.applyStep(stack, 1, []string{b.GroupKey(group)}))
	}
	for _, stack := range unasked {
		steps = append(steps, b.applyStep(stack, 1, nil))
	}
	return steps
}
