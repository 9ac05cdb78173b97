package e2e

import (
	"testing"

	"pipeline-gen/internal/testkit/fakebk"
)

func TestAPullRequestThatAsksForAnotherTerraformIsTold(t *testing.T) {
	w := NewWorld(t, ValueStack("app", "one"), Config("stacks: {app: {validate_step: in-plan}}"))
	w.Push("Start")
	w.Branch("upgrade")
	w.Repo.Write(Files{".terraform-version": "1.99.0\n"})
	w.Push("Upgrade").Run().WantState(fakebk.BuildPassed).Annotations("pipeline-gen-plan").Want(".terraform-version asks for 1.99.0, and this is terraform 1.")
}
