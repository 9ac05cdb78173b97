package approval

import (
	"pipeline-gen/internal/config"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/stack"
)

// Required reports whether a plan with changes must wait for a person.
func Required(setting config.Approval, plan *stack.Plan, decision *record.Decision, choice record.Stack, attempt int) bool {
	routine := plan.Harmless() && attempt == 1 && !decision.Rollback && !choice.Upfront
	return !routine || setting != config.ApprovalDestructive
}
