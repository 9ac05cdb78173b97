package report

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/renderer/html"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
)

var commentFile = flag.String("comment", "", "write the sample comment to this file, as HTML")

const gitHubLimit = 65_536

func commentOf(rows ...CommentRow) Comment {
	return Comment{
		Project: "ops", Commit: "4be1c07d9a3f5e", Decision: &record.Decision{Kind: record.Preview}, Detail: config.CommentAddresses,
		Build: record.BuildRef{Number: 412, URL: "https://buildkite.example/builds/412"}, Stacks: rows,
	}
}

func plannedRow(name string, counts record.Counts, changes ...string) CommentRow {
	row := CommentRow{Name: name, Progress: record.Progress{Status: record.StatusPlanned, Counts: counts}}
	for _, change := range changes {
		action, address, _ := strings.Cut(change, " ")
		row.Shown.Changes = append(row.Shown.Changes, record.ShownChange{Action: action, Address: address})
	}
	return row
}

func renderComment(t *testing.T, markdown string) string {
	t.Helper()
	var out bytes.Buffer
	if err := goldmark.New(goldmark.WithRendererOptions(html.WithUnsafe())).Convert([]byte(markdown), &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestFortyStacksShowWhatMattersBeforeAnyFold(t *testing.T) {
	c := commentOf()
	for i := range 30 {
		c.Stacks = append(c.Stacks, plannedRow(fmt.Sprintf("services/s%d@staging", i), record.Counts{Change: 1}, "update aws_launch_template.web"))
	}
	for i := range 6 {
		c.Stacks = append(c.Stacks, CommentRow{Name: fmt.Sprint("quiet", i), Progress: record.Progress{Status: []record.Status{record.StatusUnchanged, record.StatusNotNeeded}[i%2]}})
	}
	warned := plannedRow("services/search@staging", record.Counts{Add: 4}, "create aws_instance.a", "create aws_instance.b", "create aws_instance.c", "create aws_instance.d")
	warned.Shown.Warnings = []string{"`check.health` fails."}
	c.Stacks = append(c.Stacks, warned, plannedRow("cache", record.Counts{Replace: 1}, "replace aws_elasticache_cluster.main"),
		plannedRow("database", record.Counts{Destroy: 2, Change: 1}, "destroy aws_db_instance.replica[0]", "destroy aws_db_instance.replica[1]", "update aws_db_instance.main"),
		CommentRow{Name: "edge", Progress: record.Progress{Status: record.StatusFailed}, Failure: "the plan failed: terraform plan failed: Unsupported argument"})
	c.Images = []CommentRow{{Name: "web", Progress: record.Progress{Status: record.StatusBuilt}, AMIs: []record.AMI{{ID: "ami-0a1b2c3d4e5f60718", Region: "us-east-1"}}}}
	text := c.Markdown(gitHubLimit)
	open, _, _ := strings.Cut(text, "<details>")
	inOrder := `(?s)1 failed.*2 to destroy, 1 to replace.*4be1c07d9a3f.*builds/412.*3</strong> no changes.*edge.*Unsupported argument.*replica\[1\].*cache.*check\.health.*and 1 more.*ami-0a1b`
	if !regexp.MustCompile(inOrder).MatchString(open) || strings.Contains(open, "services/s0") || !strings.Contains(text, "services/s29") || strings.Contains(text, "quiet") {
		t.Error(text)
	}
	c.Detail = config.CommentCounts
	if counts := c.Markdown(gitHubLimit); strings.Contains(counts, "aws_") || strings.Contains(counts, "check.health") || !strings.Contains(counts, "has warnings") {
		t.Error(counts)
	}
	if *commentFile != "" {
		if err := os.WriteFile(*commentFile, []byte(renderComment(t, text)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAThousandStacksFitAndNoDestroyIsLost(t *testing.T) {
	for _, every := range []int{1, 3, 1000} {
		c := commentOf()
		for i := range 1000 {
			row := plannedRow(fmt.Sprintf("services/team-of-payments/service-%04d@production", i), record.Counts{Change: 1}, "update module.service.aws_launch_template.web")
			if row.Text = strings.Repeat("  ~ a = 1 -> 2\n", 200); (i+1)%every == 0 {
				row.Counts.Destroy = 1
			} else if i%2 == 0 {
				row.Status, row.Failure = record.StatusFailed, strings.Repeat("a/b ", 100)
			}
			c.Stacks = append(c.Stacks, row)
		}
		text := c.Markdown(gitHubLimit)
		if len(text) > gitHubLimit || strings.Count(text, "<tr>") != strings.Count(text, "</tr>") || every > 1 && !strings.Contains(text, "left out") {
			t.Errorf("with a destroy in every %d: %d bytes, ending %s", every, len(text), text[len(text)-300:])
		}
		for _, row := range c.Stacks {
			if row.destroys() > 0 && !strings.Contains(text, row.Name) {
				t.Fatalf("with a destroy in every %d, %s is lost", every, row.Name)
			}
		}
	}
}

func TestNamesAndPlansStayTextInAComment(t *testing.T) {
	const hostile = "/merge @all #1 !2 GH-3 deadbeef <img src=x> </code> [a](http://x.example) `@odd\n\n/close\r/close\n```\n@after"
	row := plannedRow(hostile, record.Counts{Destroy: 1}, "destroy "+hostile)
	row.Failure, row.Text, row.Shown.Warnings, row.Shown.Compared, row.Shown.Differs = hostile, hostile, []string{hostile}, hostile, true
	row.Status, row.Approver = record.StatusApplied, hostile
	c := commentOf(row)
	c.Project, c.Images = hostile, []CommentRow{{Name: hostile, Failure: hostile}}
	// The smaller limit leaves room only for the list of names.
	for _, limit := range []int{gitHubLimit, 2400} {
		text := c.Markdown(limit)
		outsideCode := regexp.MustCompile(`(?s)<code.*?</code>`).ReplaceAllString(renderComment(t, text), "")
		if live := regexp.MustCompile(`@|#1|!2|GH-3|deadbeef|<img|x\.example`).FindString(outsideCode); live != "" || regexp.MustCompile(`(?m)(^|\r)/`).MatchString(text) {
			t.Errorf("%q is live, or a line is a command, in:\n%s", live, text)
		}
	}
}

func TestMessagesLoseTheirValuesUnlessPlansAreShown(t *testing.T) {
	if got := CommentFailure("failed", "updating a.b[0] (id): denied (403)", false); got != "failed: updating a.b[0] …: denied …" {
		t.Errorf("more than the values is lost: %s", got)
	}
	for _, values := range []bool{false, true} {
		for _, got := range []string{
			CommentFailure("the plan failed", "creating Bucket (hunter2): denied\nmore", values),
			CommentFailure("the plan failed", `invalid value "hunter2`, values),
			CommentFailure("the plan failed", `expected engine to be one of ["a" "b"], got hunter2`, values),
			CommentFailure("the plan failed", `"role" is an invalid ARN, got: hunter2`, values),
			CommentFailure("the plan failed", "the zones [a hunter2] are unknown", values),
			CommentFailure("the plan failed", "invalid filter {Name: hunter2}", values),
			CommentFailure("the plan failed", "reading Parameter (a (b) hunter2): denied", values),
			CommentWarning(notice.CheckFails.With("check.health", " It is hunter2."), values),
		} {
			if strings.Contains(got, "hunter2") != values || strings.Contains(got, "more") {
				t.Errorf("with values %v: %s", values, got)
			}
		}
	}
}
