package report

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/stack"
	"pipeline-gen/internal/testkit"
	"pipeline-gen/internal/tfplan"
)

var picture = flag.String("picture", "", "draw the example build into this PNG file, with chromium")

// rendered is an annotation as GitHub-flavoured Markdown makes it.
func rendered(t *testing.T, note Note) string {
	t.Helper()
	var out bytes.Buffer
	testkit.Must(t, goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe())).Convert([]byte(note.Body), &out))
	return out.String()
}

// exampleBuild is a deploy build of 40 stacks, part of the way through.
func exampleBuild() []Note {
	decision := &record.Decision{
		Kind: record.Deploy, Basis: "Compared with what is deployed. The last deploy build was 411, at commit `9f2c41d07ab3`.", UnselectedStacks: 23,
		Tasks: []record.Task{
			{Kind: record.Image, Place: record.Place{Name: "base"}, Known: &record.Built{MadeBy: "https://buildkite.com/acme/ops/builds/388"}},
			{Kind: record.Image, Place: record.Place{Name: "web"}, Do: record.Publish, Reasons: notice.Stored("images/web/scripts/nginx.sh changed")},
		},
	}
	plan := &stack.Plan{Changes: true, Text: "  # aws_instance.bastion must be replaced\n-/+ resource \"aws_instance\" \"bastion\" {\n      ~ ami = \"ami-1\" -> \"ami-2\" # forces replacement\n    }"}
	plan.Summary = tfplan.Summary{
		Counts: record.Counts{Replace: 1, Change: 2},
		Resources: []tfplan.Change{
			{Action: tfplan.Replace, Address: "aws_instance.bastion", Attributes: []string{"ami"}},
			{Action: tfplan.Update, Address: "aws_launch_template.web", Attributes: []string{"image_id"}},
			{Action: tfplan.Update, Address: "aws_security_group.web", Attributes: []string{"ingress"}, UndoesDrift: true},
		},
		Drift: []tfplan.Drift{{Address: "aws_security_group.web", Attributes: []string{"ingress"}}},
	}
	plan.Warnings = []notice.Warning{{Text: "`aws_instance.bastion` is destroyed before its replacement exists, because its image or user data changed. It is down in between, unless its lifecycle has `create_before_destroy = true`."}}

	board := record.ReadBoard(record.Keys{}, "", nil)
	board.Add(record.ImageItem("web"), record.Progress{Status: record.StatusPublished, Counts: record.Counts{}})
	progress := map[string]record.Progress{
		"staging/search": {Status: record.StatusFailed}, "production/search": {}, "production/web": {},
		"staging/web": {Status: record.StatusAsking, Counts: plan.Counts}, "production/queue": {Status: record.StatusAsking, Counts: record.Counts{Add: 1, Change: 1}},
		"staging/queue": {Status: record.StatusApplied, Counts: record.Counts{Add: 1, Change: 1}}, "staging/dns": {Status: record.StatusApplied, Counts: record.Counts{Change: 3}},
	}
	for _, service := range strings.Fields("api audit auth backup billing cache cdn database dns events ingest logs mail metrics network queue reports search storage web") {
		for _, environment := range []string{"staging", "production"} {
			choice := record.Task{Kind: record.Stack, Do: record.Deliver, Place: record.Place{Name: environment + "/" + service}, Reasons: notice.Stored("modules/service/main.tf changed")}
			if service == "web" {
				choice.Reasons = notice.Stored("launches image web")
			}
			if environment == "production" {
				choice.After = []record.Item{record.StackItem("staging/" + service)}
			}
			state, special := progress[choice.Name]
			if !special {
				state.Status = record.StatusUnchanged
			}
			board.Add(record.StackItem(choice.Name), record.Progress{Status: state.Status, Counts: state.Counts})
			decision.Tasks = append(decision.Tasks, choice)
		}
	}
	return []Note{Summary("ops", decision, board), Plan("staging/web", plan, nil)}
}

const pictureStyle = `<!doctype html><meta charset="utf-8"><style>
body { font: 14px/1.45 sans-serif; color: #222; margin: 12px }
section { border: 1px solid #ddd; border-left: 6px solid #39a0e6; border-radius: 4px; padding: 4px 16px 10px; margin-bottom: 12px }
.error { border-left-color: #e5484d } .warning { border-left-color: #f5a623 } .success { border-left-color: #30a46c }
h3, h4, p, table, details { margin: 8px 0 } table { border-collapse: collapse } th, td { border: 1px solid #ddd; padding: 3px 10px; text-align: left }
code { background: #f3f3f3; padding: 1px 4px; border-radius: 3px; font-size: 12.5px }
</style>`

func TestTheExampleBuildReadsAtAGlance(t *testing.T) {
	notes := exampleBuild()
	page := pictureStyle
	for _, note := range notes {
		page += fmt.Sprintf("<section class=%q>%s</section>", note.Style, rendered(t, note))
	}
	open, _, _ := strings.Cut(page, "<details>")
	if rows := strings.Count(open, "<tr><td>"); rows != 5 || !strings.Contains(open, "<strong>33</strong> no changes") || !strings.Contains(page, `<code class="language-term">`) {
		t.Errorf("it shows %d rows unfolded:\n%s", rows, page)
	}
	if *picture == "" {
		return
	}
	dir := t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{"page.html": page})
	args := strings.Fields("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync --hide-scrollbars --window-size=900,730")
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	if out, err := exec.Command("chromium", append(args, "--user-data-dir="+dir, "--screenshot="+*picture, filepath.Join(dir, "page.html"))...).CombinedOutput(); err != nil {
		t.Errorf("%v:\n%s", err, out)
	}
}
