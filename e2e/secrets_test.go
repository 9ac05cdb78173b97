package e2e

import (
	"testing"

	"pipeline-gen/internal/testkit/fakebk"
)

func TestWhatSetupExportsIsRedactedFromLogsAndAnnotations(t *testing.T) {
	w := NewWorld(t, ValueStack("app", "one"), Config(`stacks:
  app:
    setup: ['printf "FETCHED=<hunter%s>\nSHORT=true\n" 2 >> "$PIPELINE_GEN_ENV"']
    checks: {lint: ['echo "it is $FETCHED and $SHORT"; false']}`))
	build := w.Push("Start").Run().WantState(fakebk.BuildFailed)
	build.Job("validate app").Log().Want("it is [REDACTED] and true").WantNo("hunter2", "redactor add")
	build.Annotations("").Want("it is [REDACTED] and true").WantNo("hunter2")
}
