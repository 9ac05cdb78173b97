package simulation

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const mutantsVariable = "PIPELINE_GEN_MUTANTS"

// judges are tried in turn, until one notices a mutant.
var judges = []struct{ tests, schedules string }{
	{"^TestPromisesHold", ""},
	// This has an apply in a terminal, which no random schedule has.
	{"^TestDoubtAboutOutputs", ""},
	// Some checks matter in one schedule of a thousand.
	{"^TestPromisesHold", "10000"},
}

// A mutant is the product with one check taken out.
type mutant struct {
	name, file string
	from, to   string
	// breaks lists what the oracle may report first.
	breaks []promise
}

var mutants = []mutant{
	{"superseded check", "ledger/claim.go", "newest.Build.Number > l.Env.BuildNumber", "false", []promise{neverOverNewer}},
	{"stale check", "ledger/claim.go", "c.LastStart != planned.LastStart", "false", []promise{onlyApproved}},
	{"carry-forward", "decide/decide.go", "d.selectUnsettled()", "", []promise{nothingLost, neverStalled}},
	{"comparison with unrecorded builds", "selection/deploy.go", "f.compareUnrecorded(ctx, build)", "", []promise{nothingLost}},
	{"late webhook check", "selection/deploy.go", "f.whyLate(ctx, deploys.Earlier)", `""`, []promise{onlyDeploys}},
	{"early answer check", "run/plan.go", "planned.AnsweredEarly, err =", "_, err =", []promise{onlyApproved}},
	{"concurrency group", "pipeline/pipeline.go", `b.group("stack", b.Keys.ID(name))`, `b.group("stack", b.BuildID+name)`, []promise{oneAtATime}},
	{"eager order", "pipeline/pipeline.go", "= 1, group, method", `= 1, group, "ordered"`, []promise{neverStalled}},
	{"check of a conditional stack's outputs", "ledger/outputs.go", "slices.Contains(upstream.Outputs.Moved, output)", "false", []promise{nothingLost}},
	{"doubt about a state that no build has settled", "ledger/outputs.go", "case !c.IsSettled() || state == nil || c.State == nil || *c.State != *state:", "case false:", []promise{nothingLost}},
	{"hold on a frozen plan", "run/plan.go", `choice.Frozen != "" && plan.Changes`, "false", []promise{todaysRules}},
	{"check for a newer freeze", "ledger/claim.go", "standing.FrozenBy > l.Env.BuildNumber", "false", []promise{todaysRules}},
	{"narrowed build that is no base", "selection/selection.go", `options.Base != "" || decision.Only`, `options.Base != ""`, []promise{nothingLost}},
	{"second run of what a narrowed build ran", "decide/decide.go", "d.selectNarrowed()", "", []promise{nothingLost}},
	{"question in a narrowed build", "approval/block.go", "decision.Rollback || decision.Only", "decision.Rollback", []promise{onlyApproved}},
	{"block of a plan that its group missed", "approval/block.go", `group == nil && choice.Group != "" && attempt == 1`, `choice.Group != "" && attempt == 1`, []promise{nothingLost}},
	{"comparison with the reviewed plan", "approval/reviewed.go", "now.Digest != then.Digest", "false", []promise{onlyApproved}},
	{"check for a reviewer", "approval/reviewed.go", "len(request.Approvers) == 0", "false", []promise{onlyApproved}},
	{"carrying of orphans", "decide/orphans.go", "past == nil || facts.Kind != record.Deploy", "past == nil || true", []promise{nothingLost}},
	{"check of what the stacks before a channel ran", "run/promote.go", "range choice.Launching", "range choice.Launching[:0]", []promise{onlyWhatRan}},
	{"carrying of a promotion", "decide/decide.go", "range base.Decision.Channels", "range base.Decision.Channels[:0]", []promise{nothingLost, neverStalled}},
	{"reuse of a refresh", "image/find.go", "len(refreshed) > 0", "false", []promise{noNeedlessRun}},
}

// source returns the mutated file, and fails when the product has moved away from the mutation.
func (m mutant) source(t *testing.T) (path, mutated string) {
	t.Helper()
	path = must(filepath.Abs(filepath.Join("..", m.file)))
	original := string(must(os.ReadFile(path)))
	if n := strings.Count(original, m.from); n != 1 {
		t.Fatalf("%s holds %q %d times, not once: point the mutant at where the %s is now", m.file, m.from, n, m.name)
	}
	return path, strings.Replace(original, m.from, m.to, 1)
}

// Building the mutants takes a while, so by default this only checks that each still applies.
func TestMutants(t *testing.T) {
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			path, mutated := m.source(t)
			if os.Getenv(mutantsVariable) == "" {
				return
			}
			dir := t.TempDir()
			replacement, overlay := filepath.Join(dir, "mutant.go"), filepath.Join(dir, "overlay.json")
			check(os.WriteFile(replacement, []byte(mutated), 0o600))
			check(os.WriteFile(overlay, must(json.Marshal(object{"Replace": object{path: replacement}})), 0o600))

			var output []byte
			var err error
			for _, judge := range judges {
				run := exec.CommandContext(t.Context(), "go", "test", "-count=1", "-failfast", "-vet=off", "-overlay", overlay, "-run", judge.tests, ".")
				run.Env = append(run.Environ(), schedulesVariable+"="+judge.schedules, seedVariable+"=")
				if output, err = run.CombinedOutput(); err != nil {
					break
				}
			}
			verdict := regexp.MustCompile(`(seed \d+: |\w+_test.go:\d+: )VIOLATION .*`).FindString(string(output))
			for _, broken := range m.breaks {
				if err != nil && strings.Contains(verdict, string(broken)) {
					t.Log(verdict)
					return
				}
			}
			t.Errorf("without the %s, want a violation of one of %q, and got:\n%s", m.name, m.breaks, output)
		})
	}
}
