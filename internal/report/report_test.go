package report

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/shell"
	"pipeline-gen/internal/stack"
	"pipeline-gen/internal/tfplan"
)

const hostile = "<img src=x>&amp; \"q\"\n\n# heading [link](x) </details>\x1b]1339;url=x\a\u202e\n```\n+++ header"

func TestTheLogKeepsToolOutputAsText(t *testing.T) {
	var out strings.Builder
	log := NewLog(&out, true, Style{})
	for _, part := range []string{"\x1b[31mred\x1b[0m\r\n--", "- not a header\n^^^ +++\n\x1b]1339;url=x\a", "\rover"} {
		fmt.Fprint(log, part)
	}
	log.Section("a\n+++ b")
	want := "red\n --- not a header\n ^^^ +++\n\\u001b]1339;url=x\\u0007\\u000dover\n--- a\\n+++ b\n"
	if out.String() != want {
		t.Errorf("got %q", out.String())
	}
}

func TestOnlySilenceGetsAHeartbeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		log := NewLog(&out, false, Style{})
		go log.Heartbeat(t.Context(), 10*time.Second)
		fmt.Fprintln(log, "busy")
		time.Sleep(25 * time.Second)
		answered := log.Ask("Apply?")
		time.Sleep(time.Hour)
		answered()
		if want := "busy\nStill working (20s so far).\n\nApply? "; out.String() != want {
			t.Errorf("got %q", out.String())
		}
	})
}

var markup = regexp.MustCompile(`<img|<h1|href="x"`)

func TestAnnotationsKeepUsersTextAsText(t *testing.T) {
	plan := &stack.Plan{Changes: true, Text: hostile, Warnings: []notice.Warning{{Text: hostile}}, Notes: []notice.Warning{{Text: "`" + hostile}}}
	plan.Resources = []tfplan.Change{{Action: tfplan.Destroy, Address: hostile, From: hostile, Attributes: []string{hostile}}}
	plan.Drift = []tfplan.Drift{{Address: hostile, Attributes: []string{hostile}}}
	decision := &record.Decision{
		Kind: record.Deploy, Basis: hostile, Warnings: []string{hostile},
		Tasks: []record.Task{
			{Kind: record.Image, Place: record.Place{Name: hostile}, Known: &record.Built{MadeBy: "https://x/" + hostile}},
			{Kind: record.Stack, Place: record.Place{Name: hostile}, Do: record.Validate, Reasons: notice.Stored(hostile), After: []record.Item{record.StackItem(hostile)}, ValidateOnly: notice.Reason{Text: hostile}},
		},
	}
	for name, note := range map[string]Note{
		"plan":    Plan(hostile, plan, errors.New(hostile)),
		"summary": Summary(hostile, decision, record.Board{}),
		"failure": Failure("failed", hostile, &shell.Error{Command: hostile, Output: hostile}),
		"applied": Applied(hostile, record.Apply{Proposer: hostile, Approver: hostile}, hostile),
	} {
		if strings.ContainsAny(note.Body, "\a\u202e") || strings.Contains(note.Body, "\x1b]") {
			t.Errorf("the %s has a control character: %q", name, note.Body)
		}
		html := rendered(t, note)
		if markup.MatchString(html) || strings.Count(html, "<details>") != strings.Count(html, "</details>") || !strings.Contains(html, "&lt;img src=x&gt;&amp;amp;") {
			t.Errorf("the %s lets markup through:\n%s", name, html)
		}
	}
}

func TestAHugePlanFitsWithItsDestroysFirst(t *testing.T) {
	plan := &stack.Plan{Changes: true}
	plan.Resources = []tfplan.Change{{Action: tfplan.Destroy, Address: "aws_db_instance.last"}}
	var text strings.Builder
	for i := 0; text.Len() < 5<<20; i++ {
		address := fmt.Sprintf("aws_sqs_queue.q[\"<%d>\"]", i)
		plan.Resources = append(plan.Resources, tfplan.Change{Action: tfplan.Create, Address: address})
		fmt.Fprintf(&text, "  # %s will be created\n  + resource {\n      + name = \"é%s\"\n    }\n\n", address, strings.Repeat("`", i%300))
	}
	plan.Text = text.String() + "  # aws_db_instance.last will be destroyed\n  - resource {}\n"

	body := Plan("big", plan, nil).Body
	order := regexp.MustCompile(`(?s)aws_db_instance.last</code>.*aws_sqs_queue.*too long to show whole.*?(will be \w+)`).FindStringSubmatch(body)
	if len(body) >= 1<<20 || order == nil || order[1] != "will be destroyed" || !strings.HasSuffix(body, "`\n\n</details>\n") {
		t.Errorf("it has %d bytes, starts %.600q and ends %q", len(body), body, body[len(body)-100:])
	}
}

func TestALargeSummaryLeadsWithWhatNeedsAttention(t *testing.T) {
	decision := &record.Decision{Kind: record.Deploy}
	board := record.ReadBoard(record.Keys{}, "b", nil)
	for i := range 3900 {
		name := fmt.Sprint(strings.Repeat("long/", 20), i)
		decision.Tasks = append(decision.Tasks, record.Task{Kind: record.Stack, Do: record.Deliver, Place: record.Place{Name: name}, Reasons: notice.Stored(name+"/main.tf changed", strings.Repeat("<", 100))})
		board.Add(record.StackItem(name), record.Progress{Status: record.StatusUnchanged, Counts: record.Counts{}})
	}
	board.Add(record.StackItem(decision.Tasks[3000].Name), record.Progress{Status: record.StatusAsking, Counts: record.Counts{Add: 1}})
	board.Add(record.StackItem(decision.Tasks[3500].Name), record.Progress{Status: record.StatusAsking, Counts: record.Counts{Destroy: 2}})
	board.Add(record.StackItem(decision.Tasks[3800].Name), record.Progress{Status: record.StatusFailed, Counts: record.Counts{}})

	note := Summary("ops", decision, board)
	open, _, _ := strings.Cut(note.Body, "<details>")
	if len(note.Body) >= 1<<20 || note.Style != "error" || strings.Count(open, "<tr><td>") != 3 ||
		!regexp.MustCompile(`(?s)3897</strong> no changes.*/3800<.*/3500<.*2 to destroy.*/3000<`).MatchString(open) {
		t.Errorf("it has %d bytes and the style %s, and shows:\n%s", len(note.Body), note.Style, open)
	}
}
