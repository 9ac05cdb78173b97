package record

import (
	"fmt"

	"pipeline-gen/internal/config"
)

// Rules are the settings that say whether a stack may be changed, and by whom. They come from the deploy branch's tip.
type Rules struct {
	// Frozen is the reason for a freeze. A channel is frozen while any stack that launches from it is.
	Frozen   string          `json:"frozen,omitempty"`
	Protect  []string        `json:"protect,omitempty"`
	Manual   bool            `json:"manual,omitempty"`
	Approval config.Approval `json:"approval,omitempty"`
	// Teams may answer its block. With none, anyone may.
	Teams []string `json:"teams,omitempty"`
}

// TeamsAttribute is the attribute of a block step that Rules.Teams stands for.
const TeamsAttribute = "allowed_teams"

// RulesOf returns the rules among a stack's settings.
func RulesOf(project *config.Config, stack config.Stack) Rules {
	rules := Rules{Frozen: stack.Frozen, Protect: stack.Protect, Manual: stack.Manual, Approval: stack.Approval}
	switch teams := config.StepAttributes(config.OnDeploy, config.StepApprove, project.Steps, stack.Steps)[TeamsAttribute].(type) {
	case nil:
	case []any:
		for _, team := range teams {
			rules.Teams = append(rules.Teams, fmt.Sprint(team))
		}
	default:
		rules.Teams = []string{fmt.Sprint(teams)}
	}
	return rules
}
