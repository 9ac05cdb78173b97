package config

import (
	"strings"
	"testing"
)

func TestAnAttributeOfTheOtherKindOfStepIsRefused(t *testing.T) {
	for steps, want := range map[string]string{
		"approve: {notify: [{slack: ops}]}":       "block steps have no such attribute",
		"deploy: {approve: {agents: {queue: a}}}": "block steps have no such attribute",
		"apply: {allowed_teams: [platform]}":      "Put it under `approve`",
	} {
		if _, err := Parse(DefaultFile, []byte("steps: {"+steps+"}"), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", steps, err)
		}
	}
	mustLoad(t, "steps: {all: {notify: [], allowed_teams: [a]}, approve: {label: Go, submit: Apply}, plan: {future: true}}")
}
