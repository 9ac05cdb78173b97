package testkit_test

import (
	"pipeline-gen/internal/testkit"
	"pipeline-gen/internal/testkit/moto"

	"bufio"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestEnvInheritsNothingButPath(t *testing.T) {
	t.Setenv("TF_CLI_ARGS_plan", "-destroy")
	t.Setenv("BUILDKITE_BRANCH", "main")
	env := testkit.NewEnv(t)
	if out := env.Run(t, "", "env"); strings.Contains(out, "TF_CLI_ARGS") || strings.Contains(out, "BUILDKITE_BRANCH") {
		t.Errorf("a child inherited variables:\n%s", out)
	}
	env.Apply(t)
	if _, set := os.LookupEnv("BUILDKITE_BRANCH"); set || os.Getenv("HOME") != env["HOME"] {
		t.Errorf("Apply left %v", os.Environ())
	}
}

func TestAccountsWithTheSameBucketKeepTheirOwnState(t *testing.T) {
	t.Parallel()
	ours, theirs, dir := moto.NewAccount(t), moto.NewAccount(t), testkit.TempDir(t)
	ours.CreateBucket("state")
	theirs.CreateBucket("state")
	testkit.NeedProviders(t, "local")
	testkit.WriteFiles(t, dir, map[string]string{"main.tf": `
terraform {
  backend "s3" {
    bucket       = "state"
    key          = "a.tfstate"
    use_lockfile = true
  }
}
resource "local_file" "greeting" {
  filename = "greeting"
  content  = "hello"
}`})
	env := testkit.NewEnv(t, "terraform").With(ours.Env())
	env.Run(t, dir, "terraform", "init")
	env.Run(t, dir, "terraform", "apply", "-auto-approve")

	if state, _ := ours.Object("state/a.tfstate"); !strings.Contains(state, "hello") {
		t.Errorf("state is %q", state)
	}
	if _, found := theirs.Object("state/a.tfstate"); found {
		t.Error("another account sees the state")
	}
}

const twoSources = `
packer {
  required_plugins {
    amazon = { source = "github.com/hashicorp/amazon", version = "~> 1.3" }
  }
}
source "amazon-ebs" "x86" {
  ami_name    = "x86-{{timestamp}}"
  ami_regions = ["eu-west-1"]
  tags        = { team = "ops" }
}
source "amazon-ebs" "arm" {
  ami_name = "arm"
  source_ami_filter {
    owners = ["amazon"]
  }
}
build {
  sources = ["amazon-ebs.x86", "amazon-ebs.arm"]
}`

func packerProject(t *testing.T, files map[string]string) (testkit.Env, *moto.Account, string) {
	t.Parallel()
	testkit.NeedBuilder(t)
	account, dir := moto.NewAccount(t), testkit.TempDir(t)
	testkit.WriteFiles(t, dir, files)
	return testkit.NewEnv(t).With(account.Env()), account, dir
}

func TestBuilderRegistersOneSourceWhileAnotherFails(t *testing.T) {
	env, account, dir := packerProject(t, map[string]string{"a.pkr.hcl": twoSources})
	env.Run(t, dir, "packer", "init", ".")
	out, err := env.With(testkit.Env{testkit.BuilderFail: "arm"}).Command(dir, "packer", "build", "-machine-readable", ".").CombinedOutput()
	if err == nil {
		t.Errorf("packer passed:\n%s", out)
	}
	for _, region := range []string{moto.Region, "eu-west-1"} {
		images := account.Images(region)
		if len(images) != 1 {
			t.Fatalf("%s has %v, want one AMI\n%s", region, images, out)
		}
		for id, tags := range images {
			if tags["team"] != "ops" || !strings.Contains(string(out), region+":"+id) {
				t.Errorf("%s has tags %v, and packer said:\n%s", id, tags, out)
			}
		}
	}
	if built, failed := env.BuilderEvents(t, "built"), env.BuilderEvents(t, "failed"); !slices.Equal(built, []string{"x86"}) || !slices.Equal(failed, []string{"arm"}) {
		t.Errorf("built %v, failed %v", built, failed)
	}
}

func TestBuilderReadsJSONTemplates(t *testing.T) {
	env, account, dir := packerProject(t, map[string]string{"a.json": `{
  "variables": {"region": "eu-west-1"},
  "builders": [{"type": "amazon-ebs", "ami_name": "a", "tags": {"team": "ops"}, "region": "{{user ` + "`region`" + `}}"}]
}`})
	env.Run(t, dir, "packer", "build", "a.json")
	if images := account.Images("eu-west-1"); len(images) != 1 {
		t.Errorf("got %v, want one AMI", images)
	}
}

func TestBuilderHangsUntilCanceled(t *testing.T) {
	env, account, dir := packerProject(t, map[string]string{"a.pkr.hcl": twoSources})
	cmd := env.With(testkit.Env{testkit.BuilderHang: "all"}).Command(dir, "packer", "build", "-only=amazon-ebs.arm", ".")
	out, err := cmd.StdoutPipe()
	testkit.Must(t, err)
	testkit.Must(t, cmd.Start())
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if strings.Contains(lines.Text(), "Waiting for SSH") {
			testkit.Must(t, cmd.Process.Signal(syscall.SIGTERM))
		}
	}
	if cmd.Wait() == nil || len(env.BuilderEvents(t, "canceled")) != 1 || len(account.Images(moto.Region)) != 0 {
		t.Errorf("exit %v, canceled %v, AMIs %v", cmd.ProcessState, env.BuilderEvents(t, "canceled"), account.Images(moto.Region))
	}
}
