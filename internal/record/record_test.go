package record

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"pipeline-gen/internal/notice"

	"github.com/google/go-cmp/cmp"
)

var (
	ops        = Keys{Project: "ops"}
	sampleAMIs = []AMI{{ID: "ami-0123456789abcdef0", Region: "us-east-1", Source: "amazon-ebs.web"}}
	sampleTime = time.Date(2026, 12, 1, 9, 30, 0, 0, time.UTC)

	sampleBuilt    = &Built{AMIs: sampleAMIs, MadeBy: "https://buildkite.com/acme/ops/builds/7", Failed: true}
	sampleDecision = &Decision{
		Kind: Deploy, Commit: "c0ffee", Proposer: "Robin", OneOff: true, Rollback: true, Fork: true, FoldValidate: true, HasToken: true, MaxParallel: 4,
		Basis: "Compared with build 8.", Warnings: []string{"a warning"}, UnselectedStacks: 3,
		Images: []Image{{Name: "web", Parent: "base", Inputs: "abc", Action: Build, Reasons: notice.Stored("why"), Refresh: "build-8", Known: sampleBuilt, Restore: true}},
		Stacks: []Stack{{
			Name: "stacks/web", Reasons: notice.Stored("why"), ValidateOnly: notice.Reason{Text: "manual"}, Launches: []string{"web"}, After: []string{"network"},
			Upfront: true, Destroy: true, Replace: []string{"a.b"}, NewState: true, Unprotect: true, UnlockID: "lock",
		}},
	}
	samplePlan = &Plan{
		Job: "job-1", Changes: true, Counts: Counts{Add: 1, Change: 2, Replace: 3, Destroy: 4, Other: 5}, Ask: true, Artifact: "plan.tar.gz.age", SHA256: "5ha", LastStart: "job-0", AnsweredEarly: true, HasToken: true,
	}
	sampleClaim = &Claim{
		Phase: Settled, Build: BuildRef{9, "https://buildkite.com/acme/ops/builds/9"}, LastStart: "job-2", Plan: "job-1",
		StateBefore: &State{"lineage", 1, 2}, State: &State{"lineage", 3, 4}, AMIs: sampleAMIs, Replaces: sampleAMIs,
		LastApply: &Apply{Commit: "c0ffee", Build: BuildRef{Number: 9}, Proposer: "Robin", Approver: "Sam", ApprovedAt: sampleTime, At: sampleTime},
	}
)

func sampleMetaData(t testing.TB, sample string) (metaData map[string]string) {
	t.Helper()
	content, err := os.ReadFile("testdata/" + sample)
	if err == nil {
		err = json.Unmarshal(content, &metaData)
	}
	if err != nil {
		t.Fatal(err)
	}
	return metaData
}

// The sample is what released versions stored. It must never be regenerated.
func TestVersion1OpensWhole(t *testing.T) {
	metaData := sampleMetaData(t, "v1.json")
	records := FromMap(ops, "build-9", metaData)
	decision, err1 := records.Decision()
	built, err2 := records.Built("web")
	plan, err3 := records.Plan("stacks/web", 1)
	claim, err4 := records.Claim(StackItem("stacks/web"))
	packed, err5 := records.Built("packed")
	if err := errors.Join(err1, err2, err3, err4, err5); err != nil {
		t.Fatal(err)
	}
	want := []any{sampleDecision, sampleBuilt, samplePlan, sampleClaim, &Built{MadeBy: strings.Repeat("x", 20_000)}, MarkerValue}
	if diff := cmp.Diff(want, []any{decision, built, plan, claim, packed, metaData[ops.Marker(StackItem("stacks/web"))]}); diff != "" {
		t.Error(diff)
	}
}

func TestARecordCopiedFromAnotherBuildIsNoRecord(t *testing.T) {
	if decision, err := FromMap(ops, "a-rebuild", sampleMetaData(t, "v1.json")).Decision(); decision != nil || err != nil {
		t.Errorf("got %v, %v", decision, err)
	}
}

func TestAnUnreadableRecordIsAnError(t *testing.T) {
	for value, want := range map[string]string{
		`{"v":2,"build":"b","data":{}}`:         "upgrade",
		`{"v":1,"build":"b","data":[REDACT`:     "invalid character",
		`{"v":1,"build":"b","gzip":"AAAAAA=="}`: "EOF",
	} {
		if _, err := decode[Claim]("b", value); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", value, err, want)
		}
	}
}

func TestOnlyWhatCannotBeCompressedIsTooLarge(t *testing.T) {
	var large, noise Decision
	for i := range 5000 {
		large.Stacks = append(large.Stacks, Stack{Name: fmt.Sprintf("stacks/team/stack%04d", i), Reasons: notice.Stored("modules/shared/main.tf changed")})
		noise.Stacks = append(noise.Stacks, Stack{Name: rand.Text() + rand.Text()})
	}
	value, err := Encode("b", large)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := decode[Decision]("b", value); err != nil || !cmp.Equal(got, &large) {
		t.Errorf("it did not come back whole: %v", err)
	}
	if _, err := Encode("b", noise); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestIDsAreValidAndUnique(t *testing.T) {
	valid, seen := regexp.MustCompile(`^[a-z0-9][a-z0-9-]{9,43}$`), map[string]bool{}
	for _, keys := range []Keys{ops, {Project: "other"}} {
		for _, name := range []string{"a/b", "a-b", "A/B", "🐟", "🐠", ".", "my stack/é", strings.Repeat("deep/", 99) + "x", "a" + strings.Repeat("deep/", 99) + "x"} {
			id := keys.ID(name)
			if !valid.MatchString(id) || seen[id] {
				t.Errorf("%q has the id %q", name, id)
			}
			seen[id] = true
		}
	}
}

func TestTheBoardShowsEachItemsLatestEntry(t *testing.T) {
	web, image := StackItem("web"), ImageItem("web")
	board := ReadBoard(ops, "b", nil)
	var keys []string
	for range 10 {
		keys = append(keys, board.Add(web, Progress{Status: StatusFailed, Counts: Counts{}}))
	}
	keys = append([]string{board.Add(web, Progress{Status: StatusAsking, Counts: Counts{Add: 1, Destroy: 20}})}, keys...)
	keys = append(keys, board.Add(image, Progress{Status: StatusBuilt, Counts: Counts{}}), "another:tool:s:key")

	read := ReadBoard(ops, "b", keys)
	if got := read.Of(web); got.Status != StatusAsking || got.Counts != (Counts{Add: 1, Destroy: 20}) || read.Of(image).Status != StatusBuilt {
		t.Errorf("got %+v and %+v", got, read.Of(image))
	}
	if copied := ReadBoard(ops, "a-rebuild", keys); copied.Size != 0 {
		t.Errorf("another build sees %d entries", copied.Size)
	}
}

func FuzzDecode(f *testing.F) {
	for _, value := range sampleMetaData(f, "v1.json") {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		decision, err := decode[Decision]("build-9", value)
		if decision == nil || err != nil {
			return
		}
		first, err := Encode("build-9", decision)
		if errors.Is(err, ErrTooLarge) {
			return
		}
		again, err := decode[Decision]("build-9", first)
		if second, _ := Encode("build-9", again); err != nil || first != second {
			t.Errorf("%s became %s: %v", first, second, err)
		}
	})
}
