package pipeline

import (
	"slices"
	"testing"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
)

func TestAChannelWaitsForItsStacksThoughAManualOneLaunchesFromIt(t *testing.T) {
	settings, err := config.Parse(config.DefaultFile, []byte("{}"), nil)
	if err != nil {
		t.Fatal(err)
	}
	b := Builder{Config: settings, Decision: &record.Decision{
		Kind: record.Deploy, Channels: []record.Channel{{Name: "web:production", After: []string{"staging"}}},
		Stacks: []record.Stack{{Name: "production", ValidateOnly: notice.Manual.With(), Channels: []string{"web:production"}}, {Name: "staging"}},
	}}
	steps := b.Steps()
	if promote := steps[len(steps)-1]; !slices.Contains(asList(promote["depends_on"]), any(b.key("plan", "staging", 1))) {
		t.Errorf("the last step is %v", promote)
	}
}
