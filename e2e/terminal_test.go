package e2e

import (
	"bufio"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pipeline-gen/internal/testkit"
)

func TestTheMainJobFromATerminal(t *testing.T) {
	w := NewWorld(t, imageAndStack()...)
	for name := range w.TerminalEnv {
		if strings.HasPrefix(name, "BUILDKITE") {
			t.Fatalf("the terminal has %s", name)
		}
	}
	w.Push("Start")
	for _, command := range []string{"image build web", "image publish web", "apply app --yes"} {
		w.Terminal(strings.Fields(command)...).WantSuccess()
	}
	oldAMI := otherAMI(w, "web")
	wantRolledOut(w, oldAMI)

	t.Log("A branch edits a provisioner script")
	w.Branch("two")
	w.Repo.Append("images/web/setup.sh", "echo two\n")
	w.Repo.Commit("Change the image")
	w.Terminal("explain", "--format", "commands").WantSuccess().
		Stdout.Want("image build web", "plan app").WantNo("publish", "apply")
	w.Terminal("image", "build", "web").WantSuccess()
	newAMI := otherAMI(w, "web", oldAMI)
	w.Terminal("validate", "app").WantSuccess()
	w.Terminal("plan", "app").WantSuccess()
	wantRolledOut(w, oldAMI)

	t.Log("A second commit edits only Terraform")
	w.Repo.Append("app/main.tf", "output \"more\" { value = 2 }\n")
	w.Repo.Commit("Add an output")
	w.Terminal("image", "build", "web").WantSuccess().Output().Want(newAMI)

	t.Log("It is squash-merged")
	w.SquashMerge("two")
	w.Terminal("image", "build", "web").WantSuccess()
	w.Terminal("image", "publish", "web").WantSuccess()
	w.WantPublished("web", newAMI)
	plan := filepath.Join(w.Scratch, "app.plan")
	w.Terminal("plan", "app", "--out", plan).WantSuccess().Output().Want(oldAMI, newAMI)
	w.Terminal("apply", "app", "--plan", plan).WantFailure().Stderr.Want("--yes")
	w.WantValue("app", oldAMI)
	w.Terminal("apply", "app", "--plan", plan, "--yes").WantSuccess()
	wantRolledOut(w, newAMI)
	w.WantPackerRuns(2)
	if requests := w.Server.Requests(""); len(requests) > 0 {
		t.Errorf("Buildkite was asked %q", requests)
	}
}

// stubborn stands for a Terraform that is slow to stop: it ends only at a second interrupt.
const stubborn = `#!/bin/sh
[ "$1" = apply ] || exec terraform "$@"
count=0
trap 'count=$((count + 1)); echo "interrupt $count"; [ $count -lt 2 ] || exit 1' INT
echo waiting
while :; do sleep 0.1; done
`

func TestASecondInterruptReachesTerraform(t *testing.T) {
	w := NewWorld(t, ValueStack("app", "one"), Config("stacks: {app: {binary: ./stubborn}}"), Files{"stubborn": stubborn})
	testkit.Must(t, os.Chmod(filepath.Join(w.Repo.Dir, "stubborn"), 0o755))
	w.Repo.Commit("Start")
	cmd := w.TerminalEnv.Command(w.Repo.Dir, w.Binary, "apply", "app", "--yes")
	log, err := cmd.StderrPipe()
	testkit.Must(t, err)
	testkit.Must(t, cmd.Start())
	var seen []string
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if seen = append(seen, lines.Text()); lines.Text() == "waiting" || lines.Text() == "interrupt 1" {
			testkit.Must(t, cmd.Process.Signal(os.Interrupt))
		}
	}
	if err := cmd.Wait(); err == nil || !slices.Contains(seen, "interrupt 2") {
		t.Errorf("it ended with %v, after %q", err, seen)
	}
}

// A prompt reads the terminal, which Terraform's process group does not own, so it would be stopped for good.
func TestAPromptFailsAtOnce(t *testing.T) {
	w := NewWorld(t, Stack("app", `module "m" { source = "git::ssh://git@127.0.0.1/module" }`))
	w.Repo.Commit("Start")
	env := w.TerminalEnv.With(Env{"GIT_SSH_COMMAND": "sh -c 'read answer </dev/tty || echo no terminal to ask on >&2' --", "GIT_SSH_VARIANT": "ssh"})
	inTerminal := "import pty, sys; sys.exit(pty.spawn(sys.argv[1:]) != 0)"
	w.Exec(env.Command(w.Repo.Dir, testkit.Tool(t, "python"), "-c", inTerminal, w.Binary, "plan", "app")).WantFailure().Stdout.Want("no terminal to ask on")
}

func TestWhatCannotBeReadOrWrittenFailsNoPlan(t *testing.T) {
	testkit.NeedProviders(t, "local")
	w := NewWorld(t, Stack("app", "resource \"local_file\" \"a\" {\n filename = \"a\"\n content = \"a\"\n}"), Files{"notes/private": "x"})
	w.Repo.Commit("Start")
	w.Repo.Write(Files{"notes/private": "edited", "notes/new": "x"})
	cache := testkit.TempDir(t)
	testkit.Must(t, errors.Join(os.Chmod(cache, 0o555), os.Chmod(w.Repo.Dir+"/notes/private", 0), os.Chmod(w.Repo.Dir+"/notes/new", 0)))
	command := []string{w.Binary, "plan", "app"}
	if os.Geteuid() == 0 {
		const overrides = "-dac_override,-dac_read_search"
		command = append([]string{testkit.Tool(t, "setpriv"), "--bounding-set", overrides, "--inh-caps", overrides}, command...)
	}
	for _, variable := range []string{"TF_PLUGIN_CACHE_DIR", "XDG_CACHE_HOME"} {
		w.Exec(w.TerminalEnv.With(Env{variable: cache}).Command(w.Repo.Dir, command[0], command[1:]...)).WantSuccess().Stdout.Want("1 to add")
	}
}

func TestAJobsPlanObeysANewProtectInATerminal(t *testing.T) {
	const code = `resource "terraform_data" "db" { triggers_replace = 1 }`
	w := NewWorld(t, Stack("app", code), Config(inPlan))
	w.commit("Start")
	w.Terminal("apply", "--yes", "app").WantSuccess()
	w.Repo.Replace("app/main.tf", "= 1", "= 2")
	artifact := w.Push("Replace it").Run().Artifacts()[0]
	testkit.WriteFiles(t, w.Scratch, Files{"app.plan": string(artifact.Content)})
	w.Repo.Write(Config("stacks: {app: {protect: [terraform_data.db]}}"))
	w.Push("Protect it")
	w.Repo.Git("switch", "--quiet", "--detach", "HEAD~")
	w.TerminalEnv["PIPELINE_GEN_PLAN_KEY"] = w.AgentEnv["PIPELINE_GEN_PLAN_KEY"]
	w.Terminal("apply", "--yes", "app", "--plan", filepath.Join(w.Scratch, "app.plan")).WantFailure().Stderr.Want("`protect` has grown")
}
