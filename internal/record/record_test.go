package record

import (
	"crypto/rand"
	"encoding/json"
	"errors"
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
		Kind: Deploy, Commit: "c0ffee", Proposer: "Robin", Rollback: true, Fork: true, HasLedger: true, MaxParallel: 4,
		Basis: "Compared with build 8.", Warnings: []string{"a warning"}, UnselectedStacks: 3,
		Tasks: []Task{{
			Kind: Image, Place: Place{Name: "web"}, ID: "image:web", Fingerprint: "abc", Do: Publish, Reasons: notice.Stored("why"), Refresh: "build-8", Known: sampleBuilt, Restore: true,
			Reads: []Read{{Item: ImageItem("base"), ID: "image:base"}},
		}, {
			Kind: Stack, Place: Place{Name: "stacks/web"}, ID: "stack:stacks/web", Do: Validate, Validation: InOwnStep, Reasons: notice.Stored("why"), ValidateOnly: notice.Reason{Text: "manual"},
			Reads: []Read{{Item: ImageItem("web"), ID: "image:web"}}, After: []Item{ImageItem("web"), StackItem("network")},
			Upfront: true, Request: Request{Destroy: true, Replace: []string{"a.b"}, NewState: true, Unprotect: true, UnlockID: "lock"},
		}},
	}
	samplePlan = &Plan{
		Job: "job-1", Changes: true, Counts: Counts{Add: 1, Change: 2, Replace: 3, Destroy: 4, Other: 5}, Ask: true, Artifact: "plan.tar.gz.age", SHA256: "5ha", LastStart: "job-0", AnsweredEarly: true, HasLedger: true,
	}
	sampleClaim = &Entry{
		Phase: Settled, Build: BuildRef{9, "https://buildkite.com/acme/ops/builds/9"}, LastStart: "job-2", Plan: "job-1",
		StateBefore: &State{"lineage", 1, 2, ""}, State: &State{"lineage", 3, 4, ""}, AMIs: sampleAMIs, Replaces: sampleAMIs,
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
	claim, err4 := records.Entry("stack:stacks/web")
	packed, err5 := records.Built("packed")
	if err := errors.Join(err1, err2, err3, err4, err5); err != nil {
		t.Fatal(err)
	}
	want := []any{sampleDecision, sampleBuilt, samplePlan, sampleClaim, &Built{MadeBy: strings.Repeat("x", 20_000)}, MarkerValue}
	if diff := cmp.Diff(want, []any{decision, built, plan, claim, packed, metaData[ops.Marker("stack:stacks/web")]}); diff != "" {
		t.Error(diff)
	}
}

func TestTheFieldsThatALaterReleaseAddedOpenAsTasks(t *testing.T) {
	released, err := FromMap(ops, "build-9", sampleMetaData(t, "v1-added.json")).Released()
	if err != nil {
		t.Fatal(err)
	}
	channel := ChannelItem("web:production")
	want := &Released{IsBaseline: true, MayLackOrphans: true, Decision: &Decision{
		Kind: Deploy, Idle: CameLate, Commit: "c0ffee", Root: "ops", Narrowed: true, Comment: true, Basis: "Compared with build 8.", Everything: notice.Reason{Text: "this build was started by hand"},
		PullRequest: &PullRequest{Number: 41, Preview: BuildRef{7, "https://buildkite.com/acme/ops/builds/7"}, PreviewID: "build-7", Approvers: []string{"sam"}},
		Tasks: []Task{{
			Kind: Channel, Place: Place{Name: channel.Name}, ID: channel.ID(), Do: Hold, Reasons: notice.Stored("why"),
			Reads: []Read{{Item: ImageItem("web"), ID: "image:web"}}, After: []Item{StackItem("staging")}, Launching: []string{"staging"},
		}, {
			Kind: Stack, Place: Place{Name: "stacks/web"}, ID: "stack:stacks/web", Do: Hold, Rules: Rules{Frozen: "Year-end"}, AfterHold: true,
			Reads: []Read{{Item: channel, ID: channel.ID()}}, Validation: InPlan, Group: "production", LooksUp: true, Commit: "decade",
		}},
		Orphans: []Orphan{{ID: "stack:tools", Place: Place{"tools", "tools", "s3://acme/tools", []string{"tools/live.tfvars"}}, Commit: "decade", ValidateOnly: notice.Reason{Text: "manual"}}},
	}}
	if diff := cmp.Diff(want, released); diff != "" {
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
		`{"v":1,"build":"b","parts":2}`:         "invalid character",
		`{"v":1,"build":"b","gzip":"AAAAAA=="}`: "EOF",
	} {
		if _, err := FromMap(ops, "b", map[string]string{ops.Entry("stack:a"): value}).Entry("stack:a"); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", value, err, want)
		}
	}
}

// stored writes a record as an agent with that secret would, and holds each value to Buildkite's limit.
func stored(t *testing.T, key string, record any, secret string) Reader {
	t.Helper()
	metaData := map[string]string{}
	if err := Write("b", key, record, func(key, value string) error {
		if metaData[key] = strings.ReplaceAll(value, secret, redacted); len(value) > maxValue {
			return errors.New("too large")
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return FromMap(ops, "b", metaData)
}

func TestADecisionOfAnySizeComesBackWhole(t *testing.T) {
	noise := &Decision{}
	for range 5000 {
		noise.Tasks = append(noise.Tasks, Task{Place: Place{Name: rand.Text() + rand.Text()}})
	}
	if got, err := stored(t, ops.Decision(), noise, "no secret").Decision(); err != nil || !cmp.Equal(got, noise) {
		t.Errorf("it did not come back whole: %v", err)
	}
}

func TestRedactionCannotChangeARecordUnseen(t *testing.T) {
	entry := Entry{ID: "stack:postgres", Place: Place{Address: "s3://acme/postgres"}}
	if got, err := stored(t, ops.Entry(entry.ID), entry, "postgres").Entry(entry.ID); err != nil || !cmp.Equal(*got, entry) {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := stored(t, ops.Group("all"), Group{Members: []string{"postgres"}}, "postgres").Group("all"); !errors.Is(err, ErrRedacted) {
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
	for _, sample := range []string{"v1.json", "v1-added.json", "v1-ledger.json"} {
		for _, value := range sampleMetaData(f, sample) {
			f.Add(value)
		}
	}
	f.Fuzz(func(t *testing.T, value string) {
		for _, key := range []string{ops.Decision(), ops.ReleasedDecision()} {
			decision, err := FromMap(ops, "build-9", map[string]string{key: value}).Decision()
			if decision == nil || err != nil {
				continue
			}
			again, err := stored(t, ops.Decision(), decision, "\x00").Decision()
			first, _ := json.Marshal(decision)
			if second, _ := json.Marshal(again); err != nil || string(first) != string(second) {
				t.Errorf("%s became %s: %v", first, second, err)
			}
		}
	})
}

func TestASupersededApplyEndsOnlyItsOwnBuildsWait(t *testing.T) {
	remark := func(status Status, build, at int) Remarks {
		return Remarks{Job: &JobRemark{Status: status, Build: BuildRef{Number: build}, At: time.Unix(int64(at), 0)}}
	}
	superseded := remark(StatusSuperseded, 2, 20)
	for build, want := range map[int]Status{2: StatusSuperseded, 3: StatusAsking} {
		asking := remark(StatusAsking, build, 10)
		if one, other := asking.With(superseded).Job.Status, superseded.With(asking).Job.Status; one != want || other != want {
			t.Errorf("where build %d asks, got %s and %s, want %s", build, one, other, want)
		}
	}
}
