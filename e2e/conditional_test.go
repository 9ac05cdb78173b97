package e2e

import (
	"fmt"
	"strings"
	"testing"

	"pipeline-gen/internal/testkit/fakebk"
	"pipeline-gen/internal/testkit/moto"
)

// readers returns a network, count stacks that use its output "value", and others that have nothing to do with it.
func readers(count, others int, settings string) []Files {
	files := []Files{Config(settings), Stack("net", `resource "terraform_data" "it" { input = "vpc-1" }
resource "terraform_data" "tag" { input = "one" }
output "value" { value = terraform_data.it.output }
output "tag" { value = terraform_data.tag.output }`)}
	for i := range count {
		files = append(files, Stack(fmt.Sprint("apps/a", i), fmt.Sprintf(`data "terraform_remote_state" "net" {
  backend = "s3"
  config  = { bucket = %q, key = "net.tfstate", region = %q }
}
resource "terraform_data" "it" { input = data.terraform_remote_state.net.outputs.value }
output "value" { value = terraform_data.it.output }`, StateBucket, moto.Region)))
	}
	for i := range others {
		files = append(files, ValueStack(fmt.Sprint("others/o", i), "x"))
	}
	return files
}

func TestAReaderRunsTerraformOnlyWhenItsOutputMoves(t *testing.T) {
	w := NewWorld(t, readers(1, 0, `stacks: {"**": {validate_step: in-plan}}`)...)
	first := w.Push("Start").Deploy()
	first.Job("plan net").Log().WantNo("--- Validate")

	w.Repo.Replace("net/main.tf", `"one"`, `"two"`)
	quiet := w.Push("Move another output").Deploy().WantJobs("plan net", "approve net", "apply net", "plan apps/a0")
	quiet.Job("plan apps/a0").Log().Want("no output that it uses moved").WantNo("Initialise")
	quiet.Summary().Want("no plan needed")
	for key, value := range quiet.OpenedMetaData() {
		if strings.Contains(value, "two") {
			t.Errorf("%s holds an output's value", key)
		}
	}

	w.Repo.Replace("net/main.tf", "vpc-1", "vpc-2")
	w.Push("Move the one that is read").Deploy().Summary().Want("moved: net.value")
	w.WantValue("apps/a0", "vpc-2")
}

// BenchmarkWholeBuild measures a change to a network that 20 of 30 stacks read, and that moves none of their outputs.
func BenchmarkWholeBuild(b *testing.B) {
	for name, settings := range map[string]string{
		"every reader planned": `stacks: {"apps/*": {needs: net}}`, "conditional": "", "conditional and in-plan": `stacks: {"**": {validate_step: in-plan}}`,
	} {
		b.Run(name, func(b *testing.B) {
			w := NewWorld(b, readers(20, 9, settings)...)
			w.Push("Start").Deploy()
			w.Repo.Replace("net/main.tf", `"one"`, `"two"`)
			b.ResetTimer()
			build := w.Push("Change the network").Deploy()
			jobs, runs := 0, 0
			for _, job := range build.Jobs() {
				if job.Step().Kind == fakebk.Command {
					jobs, runs = jobs+1, runs+strings.Count(job.Log().String(), "Initialise terraform")
				}
			}
			b.ReportMetric(float64(jobs), "jobs")
			b.ReportMetric(float64(runs), "terraform-jobs")
		})
	}
}
