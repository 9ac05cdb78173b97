package e2e

import (
	"html"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"pipeline-gen/internal/testkit"
	"pipeline-gen/internal/testkit/fakebk"
)

// Every world holds each upload to Buildkite's schema; these add awkward text, and pipelines that no scenario uploads.

func TestAwkwardTextArrivesAsTyped(t *testing.T) {
	const (
		dir     = `stacks/it's "$HOME" ${USER} 🚀`
		message = "Costs $5, \"really\" ${BUILDKITE_BRANCH} $(date) 🎉"
		note    = `$PATH and $$ and \$ and \\$HOME and 'quotes' 🎉`
	)
	for name, firstStep := range map[string]string{
		"as a plugin":  "",
		"piped":        "pipeline-gen generate | buildkite-agent pipeline upload",
		"as a command": "pipeline-gen generate --upload",
	} {
		t.Run(name, func(t *testing.T) {
			w := NewWorld(t, Config("steps:\n  all:\n    env:\n      TF_VAR_note: |-\n        "+note+"\n"), Files{
				dir + "/main.tf": "variable \"note\" {}\noutput \"value\" { value = var.note }\n",
				// Terraform would read the directory's name, as a key, for a template.
				dir + "/backend.tf": Stack("plain", "")["plain/backend.tf"],
			})
			if firstStep != "" {
				w.UseCommand(firstStep)
			}
			w.Repo.Append(configFile, "stacks: {'**': {validate_step: in-plan}}\n")
			build := w.Push(message).Deploy().WantJobs("plan "+dir, "approve "+dir, "apply "+dir)
			w.WantValue("plain", note)
			w.text("the annotations", html.UnescapeString(build.Annotations("").String())).Want(dir)
		})
	}
}

func TestPrintedAndCommittedPipelinesPassTheSchema(t *testing.T) {
	t.Parallel()
	check := testkit.PipelineChecker(t)
	repo := testkit.NewRepo(t, "pipeline-gen")
	repo.Commit("Start")
	testkit.Must(t, os.CopyFS(filepath.Join(repo.Dir, "fixtures", "ops"), os.DirFS(opsFixture)))
	repo.Commit("Add the example")

	printed := testkit.NewEnv(t).Run(t, repo.Dir, Binary(t), "generate", "-C", "fixtures/ops", "--branch", "main", "--all")
	steps, err := fakebk.Parse([]byte(printed))
	testkit.Must(t, err)
	var titles []string
	for _, job := range fakebk.New(steps...).CreateBuild(fakebk.Trigger{}).Jobs {
		titles = append(titles, title(job))
	}
	if diff := cmp.Diff([]string{
		"publish web", "validate stacks/staging", "plan stacks/staging",
		"validate stacks/production", "plan stacks/production", "approve stacks/production", "apply stacks/production",
	}, titles); diff != "" {
		t.Errorf("the example's pipeline (-want +got):\n%s", diff)
	}
	if check == nil {
		return
	}
	testkit.Must(t, check([]byte(printed)))
	for _, root := range []string{testkit.ProjectRoot(), opsFixture} {
		testkit.Must(t, check([]byte(testkit.ReadFile(t, root, ".buildkite", "pipeline.yml"))))
	}
	if check([]byte("steps: [{command: x, depends: y}]")) == nil {
		t.Error("the schema passes an unknown attribute")
	}
}
