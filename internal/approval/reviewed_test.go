package approval

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	tfjson "github.com/hashicorp/terraform-json"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/secret"
	"pipeline-gen/internal/stack"
	"pipeline-gen/internal/tfplan"
)

// planOf takes the inside of the "change" of a resource, which is an update unless it says otherwise.
func planOf(t *testing.T, address, change string) *stack.Plan {
	t.Helper()
	text := []byte(`{"format_version":"1.2","resource_changes":[{"address":"` + address + `","mode":"managed","change":{"actions":["update"],` + change + `}}]}`)
	var shown tfjson.Plan
	if err := json.Unmarshal(text, &shown); err != nil {
		t.Fatal(err)
	}
	return &stack.Plan{Changes: true, Summary: tfplan.Summarize(&shown, text), Edits: tfplan.Edits(&shown)}
}

var hide = secret.FromEnviron([]string{"DB_PASSWORD=hunter\"1", "API_TOKEN=hunter\"2", "PLAIN=common"}).Hide

func TestCompare(t *testing.T) {
	const (
		grows  = `"before":{"size":1,"name":"a"},"after":{"size":2,"name":"a"}`
		marked = `,"before_sensitive":{"db":[{"key":true}]},"after_sensitive":{"db":[{"key":true}]}`
		same   = "is the same as on pull request 7"
		other  = "update `a.b` has other values"
		hidden = "cannot be compared: `a.b`"
	)
	for name, test := range map[string]struct{ then, now, want string }{
		"the same":                 {grows, grows, same},
		"what stays differs":       {grows, `"before":{"size":1,"name":"b"},"after":{"size":2,"name":"b"}`, same},
		"another new value":        {grows, `"before":{"size":1},"after":{"size":3}`, other},
		"another old value":        {grows, `"before":{"size":5},"after":{"size":2}`, other},
		"another type":             {grows, `"before":{"size":1},"after":{"size":"2"}`, other},
		"one more unknown":         {grows, grows + `,"after_unknown":{"id":true}`, other},
		"a longer list":            {`"before":{"l":[1]},"after":{"l":[2]}`, `"before":{"l":[1]},"after":{"l":[2,null]}`, other},
		"another action":           {grows, `"actions":["delete"],"before":{"size":1}`, "destroy `a.b` was update"},
		"a sensitive value stays":  {now: `"before":{"db":[{"key":"x","n":1}]},"after":{"db":[{"key":"x","n":2}]}` + marked, want: same},
		"a sensitive value moves":  {now: `"before":{"db":[{"key":"x"}]},"after":{"db":[{"key":"y"}]}` + marked, want: hidden},
		"a sensitive value goes":   {now: `"before":{"db":[{"key":"x"}]},"after":{"db":null}` + marked, want: hidden},
		"a sensitive one is late":  {now: `"before":{"db":[{"key":"x"}]},"after":{"db":[{}]},"after_unknown":{"db":[{"key":true}]}` + marked, want: hidden},
		"a known secret is passed": {now: `"before":{"v":"a"},"after":{"v":"is hunter\"1"}`, want: hidden},
	} {
		if test.then == "" {
			test.then = test.now
		}
		then := Describe(planOf(t, "a.b", test.then), hide)
		if got := Compare(Describe(planOf(t, "a.b", test.now), hide), &then, 7); !strings.Contains(got.Text, test.want) {
			t.Errorf("%s: %s", name, got)
		}
	}
	then, plan := Describe(planOf(t, "a.old", grows), hide), planOf(t, "a.b", grows)
	if got := Compare(Describe(plan, hide), &then, 7); !strings.Contains(got.Text, "update `a.b` is new; update `a.old` is gone") {
		t.Error(got)
	}
	plan.Edits = nil
	if then := Describe(plan, hide); Compare(then, &then, 7).Kind != notice.HiddenValues || Compare(then, nil, 7).Kind != notice.NotPreviewed {
		t.Error("a plan with no values, or no preview, was taken for the same")
	}
}

func TestWhatIsStoredDoesNotDependOnASecret(t *testing.T) {
	for _, change := range []string{
		`"before":{"v":"old"},"after":{"v":"SECRET"}`,
		`"before":{"v":["SECRET"]},"after":{"v":null}`,
		`"before":{"v":"old"},"after":{"v":{"k":"SECRET"}},"after_sensitive":{"v":true}`,
		`"actions":["create"],"after":{"v":"SECRET"},"after_sensitive":true`,
	} {
		// A marked value must be left out even if the job does not know it for a secret.
		secrets := []string{`hunter\"1`, `hunter\"2`}
		if strings.Contains(change, "sensitive") {
			secrets = []string{"one", "two"}
		}
		with := func(secret string) record.Shown {
			return Describe(planOf(t, "a.b", strings.ReplaceAll(change, "SECRET", secret)), hide)
		}
		if diff := cmp.Diff(with(secrets[0]), with(secrets[1])); diff != "" {
			t.Errorf("%s:\n%s", change, diff)
		}
	}
}

func TestAReviewStandsInForABlockOnlyWithNoDoubt(t *testing.T) {
	type facts struct {
		setting  config.Approval
		plan     stack.Plan
		compared notice.Warning
		decision record.Decision
		choice   record.Task
		attempt  int
	}
	for name, spoil := range map[string]func(*facts){
		"":              func(f *facts) { f.plan.Counts.Destroy = 1 },
		"other setting": func(f *facts) { f.setting = config.ApprovalDestructive },
		"no approver":   func(f *facts) { f.decision.PullRequest.Approvers = nil },
		"no merge":      func(f *facts) { f.decision.PullRequest = nil },
		"hidden values": func(f *facts) { f.compared = notice.HiddenValues.With(7, "") },
		"a warning":     func(f *facts) { f.plan.Warnings = []notice.Warning{notice.Forgets.With()} },
		"a rollback":    func(f *facts) { f.decision.Rollback = true },
		"a request":     func(f *facts) { f.choice.Request.Unprotect = true },
		"up front":      func(f *facts) { f.choice.Upfront = true },
		"a second plan": func(f *facts) { f.attempt = 2 },
	} {
		f := facts{setting: config.ApprovalReviewed, compared: notice.SamePlan.With(7), attempt: 1}
		f.decision.PullRequest = &record.PullRequest{Number: 7, Approvers: []string{"grace"}}
		spoil(&f)
		if got, want := Reviewers(f.setting, &f.plan, f.compared, &f.decision, f.choice, f.attempt), map[string]string{"": "grace on pull request 7"}[name]; got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}
