package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"pipeline-gen/internal/testkit"
	"pipeline-gen/internal/testkit/fakebk"
)

func TestABadConfigurationUploadsNothing(t *testing.T) {
	w := NewWorld(t, ValueStack("app", "one"), Config("stacks:\n  app:\n    approvl: always\n"))
	build := w.Push("Start").Run().WantState(fakebk.BuildFailed).WantJobs()
	build.Job("generate").Log().Want("pipeline-gen.yml:5", "approvl", "approval")
	if out := w.Terminal("generate").WantFailure().Stdout.String(); out != "" {
		t.Errorf("a pipe would have uploaded %q", out)
	}
}

func TestAMistakeGivesOneMessageWithTheWayOut(t *testing.T) {
	w := NewWorld(t, ValueStack("app", "one"), Image("images/web"))
	w.Push("Start")
	onlyGit := testkit.TempDir(t)
	testkit.Must(t, os.Symlink(testkit.Tool(t, "git"), filepath.Join(onlyGit, "git")))
	noTools := w.TerminalEnv.With(Env{"PATH": onlyGit})
	noCredentials := w.TerminalEnv.Without("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")

	for _, test := range []struct {
		env  Env
		args []string
		want []string
	}{
		{w.TerminalEnv, []string{"plan", "apq"}, []string{"apq", "app"}},
		{w.TerminalEnv, []string{"image", "build", "wob"}, []string{"wob", "web"}},
		{noTools, []string{"plan", "app"}, []string{"terraform", "PATH"}},
		{noTools, []string{"image", "build", "web"}, []string{"packer", "PATH"}},
		{noCredentials, []string{"image", "build", "web"}, []string{"credentials", "AWS_PROFILE"}},
		{noCredentials, []string{"plan", "app"}, []string{"credential"}},
	} {
		result := w.Exec(test.env.Command(w.Repo.Dir, w.Binary, test.args...)).WantFailure()
		result.Stderr.Want(test.want...).WantNo("goroutine", "Usage:")
		t.Logf("%q: %s", test.args, result.Stderr)
	}
	w.WantPackerRuns(0)
}
