package scan

import (
	"reflect"

	"pipeline-gen/internal/config"
)

// checkApprovals refuses the settings that contradict each other.
func (l *linker) checkApprovals() {
	first := map[string]*stack{}
	block := func(s *stack) map[string]any {
		return config.StepAttributes(config.OnDeploy, config.StepApprove, l.config.Steps, s.Settings.Steps)
	}
	for _, s := range l.stacks {
		group, upfront := s.Settings.ApprovalGroup, s.Settings.ApplyStep == config.ApplyUpfront
		switch {
		case upfront && group != "":
			l.refuse("stack %s: `approval_group` needs its block to be added after the plans, and `apply_step: upfront` adds it before. Remove one of the two.", s.Name)
		case upfront && s.Settings.Approval == config.ApprovalNever:
			l.refuse("stack %s: `apply_step: upfront` always has a block, and `approval: never` wants none. Remove one of the two.", s.Name)
		case group == "":
		case first[group] == nil:
			first[group] = s
		case !reflect.DeepEqual(block(first[group]), block(s)):
			l.refuse("stacks %s and %s share the block of approval group %s, but their `steps` give it different attributes, such as `allowed_teams`. Make those the same, or use two groups.",
				first[group].Name, s.Name, group)
		}
	}
}
