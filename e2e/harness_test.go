package e2e

import (
	"testing"

	"pipeline-gen/internal/testkit/fakebk"
)

// The real agent's commands against the test Buildkite, so that a scenario's failure can be laid on the product.
func TestTheAgentRunsAgainstTheTestBuildkite(t *testing.T) {
	w := NewWorld(t, Files{"steps.yml": `steps:
  - {key: ask, block: Go on, fields: [{text: Why, key: why, default: because}]}
  - {key: use, command: ./use.sh}
  - {key: hang, command: "echo hanging; sleep 600", depends_on: use}
`, "first.sh": `#!/bin/sh -e
echo "attempt $BUILDKITE_RETRY_COUNT" >note
buildkite-agent artifact upload note
buildkite-agent meta-data set "job-$BUILDKITE_RETRY_COUNT" "$BUILDKITE_JOB_ID"
buildkite-agent annotate --context gone --priority 9 temporary
buildkite-agent step get state --step ask || buildkite-agent pipeline upload steps.yml
[ "$BUILDKITE_RETRY_COUNT" = 1 ]
`, "use.sh": `#!/bin/sh -e
buildkite-agent artifact download --step "$(buildkite-agent meta-data get job-0)" --include-retried-jobs note .
buildkite-agent annotation remove --context gone
buildkite-agent annotate "$(cat note), $BUILDKITE_UNBLOCKER, $(buildkite-agent meta-data get --build "$BUILDKITE_BUILD_ID" why)"
buildkite-agent meta-data keys
`})
	w.UseCommand("./first.sh")
	build := w.Push("Start").Run().WantState(fakebk.BuildFailed)
	build.Job("generate").Retry().Run().WantState(fakebk.Passed)
	build.WantJobs("ask", "use", "hang").WantState(fakebk.BuildBlocked).Job("ask").Unblock()
	build.Job("use").Run().Log().Want("job-0\njob-1\nwhy")
	build.Annotations("").Want("attempt 0, " + Approver + ", because").WantNo("temporary")

	hang := build.Job("hang").Start().AwaitLog("\nhanging")
	build.Cancel()
	hang.Wait().WantState(fakebk.Canceled)
}
