package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"pipeline-gen/internal/bundle"
	"pipeline-gen/internal/testkit"
	"pipeline-gen/internal/testkit/bkserver"
	"pipeline-gen/internal/testkit/fakebk"
)

// BenchmarkPlanJob runs a deploy build's plan job on the AWS example, in turn
// with bare Terraform in the same checkout and with the same provider cache. The agent's own start and checkout
// are left out; its commands, which the job calls, are real.
func BenchmarkPlanJob(b *testing.B) {
	testkit.NeedBuilder(b)
	testkit.NeedProviders(b, "aws")
	aws, repo, binary := testkit.NewAWS(b), testkit.NewRepo(b, "ops"), Binary(b)
	aws.CreateBucket(StateBucket)
	repo.CopyFrom(fixture("ops"))
	first := repo.Commit("Start")
	key, err := bundle.NewKey()
	testkit.Must(b, err)
	model := fakebk.New(fakebk.Step{Key: "generate", Command: "generate"})
	server := bkserver.Start(b, model)
	env := testkit.NewEnv(b, "terraform", "buildkite-agent").With(aws.Env(), server.Env(), Env{bundle.KeyVariable: key, "TF_PLUGIN_CACHE_DIR": b.TempDir()})
	env.Run(b, repo.Dir, binary, "image", "build", "web")
	env.Run(b, repo.Dir, binary, "image", "publish", "web")

	const stack = "stacks/staging"
	dir := filepath.Join(repo.Dir, stack)
	timed := func(env Env, dir, name string, args ...string) float64 {
		start := time.Now()
		env.Run(b, dir, name, args...)
		return time.Since(start).Seconds()
	}
	planJob := func() float64 {
		var jobEnv Env
		server.Do(func() {
			job := model.CreateBuild(fakebk.Trigger{Commit: repo.Head()}).Job("generate")
			testkit.Must(b, job.Start())
			jobEnv = env.With(job.Env(), Env{"BUILDKITE_AGENT_ACCESS_TOKEN": bkserver.AgentToken})
		})
		jobEnv.Run(b, repo.Dir, binary, "generate", "--base", first)
		return timed(jobEnv, repo.Dir, binary, "plan", stack)
	}
	compare := func(b *testing.B) {
		var bare, show, job []float64
		for b.Loop() {
			bare = append(bare, timed(env, dir, "terraform", "init")+timed(env, dir, "terraform", "plan", "-out=plan"))
			show = append(show, timed(env, dir, "terraform", "show", "-json", "plan"))
			testkit.Must(b, os.RemoveAll(filepath.Join(dir, ".terraform")))
			job = append(job, planJob())
		}
		median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(median(bare), "s/init+plan")
		b.ReportMetric(median(show), "s/show")
		b.ReportMetric(median(job), "s/job")
	}

	// Real stacks commit their lock file.
	env.Run(b, dir, "terraform", "init")
	testkit.Must(b, os.RemoveAll(filepath.Join(dir, ".terraform")))
	repo.Append(stack+"/main.tf", "# edited\n")
	repo.Commit("Edit")
	b.Run("changes", compare)
	env.Run(b, repo.Dir, binary, "apply", stack, "--yes")
	b.Run("none", compare)
}
