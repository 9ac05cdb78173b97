package image

import (
	"strings"
	"testing"

	"pipeline-gen/internal/graph"
)

var (
	preview = Request{Name: "base"}
	deploy  = Request{Name: "base", Deploys: true}
)

func newWorldOfVariables(t *testing.T) *world {
	w := newWorld(t)
	w.Graph.Image("base").AgentVariables = []graph.AgentVariable{{Name: "PKR_VAR_password", Private: true}, {Name: "PKR_VAR_stage"}}
	return w
}

func (w *world) variablesOf(set Set) string { return w.cloud.Image(set.AMIs[0].ID).Tags[tagVariables] }

func TestASetOfOtherVariablesIsNotReused(t *testing.T) {
	w := newWorldOfVariables(t)
	w.publish(w.built(deploy))
	t.Setenv("PKR_VAR_stage", "dev")
	dev := w.built(preview)
	// Users' AMIs carry this value, so a change to it rebuilds them.
	expect(t, "tag", w.variablesOf(dev), "v1:30140d7a4384ca43aced129a1beb174c")
	w.reuses(deploy, dev, "it is the newest image of these inputs")

	t.Setenv("PKR_VAR_stage", "production")
	w.reuses(Request{Name: "base", Deploys: true, Prefer: dev.AMIs}, dev, "an earlier run of this build had it")
	production := w.publish(w.built(deploy)).Set

	t.Log("A child's job without the variable builds on the published parent")
	t.Setenv("PKR_VAR_stage", "other")
	w.built(Request{Name: "app"})
	expect(t, "parent", w.templates[len(w.templates)-1].Required["source_ami"], production.AMIs[0].ID)
}

func TestASecretIsNotRecordedAndAPreviewsIsNotDeployed(t *testing.T) {
	w := newWorldOfVariables(t)
	t.Setenv("PKR_VAR_password", "of-previews")
	previewed := w.built(preview)
	w.reuses(preview, previewed, "it is the newest image of these inputs")
	t.Setenv("PKR_VAR_password", "of-production")
	deployed := w.built(deploy)
	expect(t, "the tag under another secret", w.variablesOf(deployed)+byPreview, w.variablesOf(previewed))
	t.Setenv("PKR_VAR_password", "renewed")
	w.reuses(deploy, deployed, "it is the newest image of these inputs")
	w.reuses(deploy, w.publish(previewed).Set, "it is the published image")
}

func TestWhatSetupExportsOnAPreviewIsNotDeployed(t *testing.T) {
	w := newWorldOfVariables(t)
	target, err := w.resolve(t.Context(), preview)
	w.must(err)
	expect(t, "a variable that is read", target.variablesTag(map[string]string{"PKR_VAR_stage": "dev"}), "v1:none preview")
	expect(t, "another", target.variablesTag(map[string]string{"OTHER": "dev"}), "v1:none")
}

func TestASetOfAnEarlierReleaseIsReusedUnlessInDoubt(t *testing.T) {
	w := newWorldOfVariables(t)
	old := w.built(preview)
	delete(w.cloud.Image(old.AMIs[0].ID).Tags, tagVariables)
	w.reuses(deploy, old, "it is the newest image of these inputs")
	t.Setenv("PKR_VAR_stage", "production")
	w.built(deploy)
	w.reuses(deploy, w.publish(old).Set, "it is the published image")
}

func TestPackerDoesNotRunWithoutTheAgentEnv(t *testing.T) {
	w := newWorldOfVariables(t)
	settings := &w.Graph.Image("base").Settings
	settings.AgentEnv, settings.Only = []string{"PKR_VAR_password"}, []string{"amazon-ebs.*"}
	t.Setenv("PKR_VAR_password", "")
	_, err := w.Build(t.Context(), deploy)
	expect(t, "it is named", err != nil && strings.Contains(err.Error(), "nothing sets PKR_VAR_password"), true)
	expect(t, "runs of Packer", len(w.templates), 0)

	t.Setenv("PKR_VAR_password", "given")
	w.built(deploy)
	expect(t, "the sources to build", w.templates[0].Only, settings.Only)
}
