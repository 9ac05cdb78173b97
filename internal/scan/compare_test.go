package scan_test

import (
	"fmt"
	"strings"
	"testing"

	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/scan"
	"pipeline-gen/internal/testkit"
)

var estate = tree{
	"a/main.tf":              backend("a") + call("../modules/outer") + output(`file("../policy.json")`),
	"a/notes.txt":            "notes",
	"a/shared.tf":            link + "../common/shared.tf",
	"b/main.tf":              backend("b") + output(`fileset("${path.module}/../jobs", "*.nomad")`),
	"b/shared.tf":            link + "../common/shared.tf",
	"api/main.tf":            backend("api"),
	"api-v2/main.tf":         backend("api-v2"),
	"my stack/é🐟.tf":         backend("fish"),
	"common/shared.tf":       "",
	"modules/outer/main.tf":  call("../inner"),
	"modules/inner/main.tf":  "",
	"policy.json":            "{}",
	"jobs/one.nomad":         "",
	"images/web/web.pkr.hcl": template("web", shell("setup.sh")),
	"images/web/setup.sh":    "true",
}

func TestWhatAChangeSelects(t *testing.T) {
	cases := []struct {
		name  string
		edits tree
		want  string
	}{
		{"a module two calls deep", tree{"modules/inner/main.tf": "#"}, "a"},
		{"a file outside, read by file()", tree{"policy.json": "[]"}, "a"},
		{"a file outside, deleted", tree{"policy.json": deleted}, "a"},
		{"a fileset member added", tree{"jobs/two.nomad": ""}, "b"},
		{"a fileset member deleted", tree{"jobs/one.nomad": deleted}, "b"},
		{"no fileset member", tree{"jobs/two.txt": "", "jobs/old/one.nomad": ""}, ""},
		{"the target of a shared symlink", tree{"common/shared.tf": "#"}, "a b"},
		{"a symlink pointed elsewhere", tree{"b/shared.tf": link + "../modules/inner/main.tf"}, "b"},
		{"a file moved between stacks", tree{"a/notes.txt": deleted, "b/notes.txt": "notes"}, "a b"},
		{"a directory that shares a prefix", tree{"api-v2/more.tf": ""}, "api-v2"},
		{"a path with a space and an emoji", tree{"my stack/é🐟.tf": backend("fish") + "#"}, "my stack"},
		{"a script's run bit", tree{"images/web/setup.sh": runnable + "true"}, "image:web"},
		{"one stack's settings", tree{configFile: "stacks: {b: {approval: destructive}}"}, "b"},
		{"one image's settings", tree{configFile: "images: {web: {env: {A: b}}}"}, "image:web"},
		{"top-level settings", tree{configFile: "max_parallel: 2\nsteps: {all: {agents: {queue: q}}}"}, ""},
		{"Markdown", tree{"a/README.md": "", "images/web/README.md": "", "modules/inner/docs/use.md": ""}, ""},
		{"a new stack inside another", tree{"a/nested/main.tf": backend("nested"), "a/nested/data": ""}, "a/nested"},
		{"a module that is not called", tree{"a/modules/spare/main.tf": ""}, ""},
	}
	trees := []tree{estate}
	for _, c := range cases {
		trees = append(trees, estate.with(c.edits))
	}
	commits := snapshots(t, trees...)
	for i, c := range cases {
		expect(t, c.name, selected(compare(t, commits[0], commits[i+1])), c.want)
	}
}

func TestAFileThatSettlesWhatIsWatchedCountsUnderAnyName(t *testing.T) {
	for name, c := range map[string]struct{ link, before, after string }{
		"the configuration":        {configFile, "stacks: {a: {vars: {x: 1}}}", "stacks: {a: {vars: {x: 2}}}"},
		"a version manager's file": {".tool-versions", "terraform 1.9.0", "nodejs 22"},
	} {
		before := tree{"a/main.tf": backend("a"), c.link: link + strings.Repeat("../", strings.Count(c.link, "/")) + "ops/settings", "ops/settings": c.before}
		expect(t, name, selected(deltaOf(t, before, before.with(tree{"ops/settings": c.after}))), "a")
	}
}

func TestReasonsNameTheFiles(t *testing.T) {
	delta := deltaOf(t, estate, estate.with(tree{
		"a/notes.txt": deleted, "a/new.tf": "", "policy.json": "[]", "images/web/setup.sh": runnable + "true",
		"b/1": "", "b/2": "", "b/3": "", "b/4": "", "b/5": "", "b/6": "",
	}))
	expect(t, "stacks", delta.Stacks, reasons(map[string][]string{
		"a": {"a/new.tf was added", "a/notes.txt was deleted", "policy.json changed"},
		"b": {"b/1 was added", "b/2 was added", "b/3 was added", "b/4 was added", "2 more files changed"},
	}))
	expect(t, "images", delta.Images, reasons(map[string][]string{"web": {"images/web/setup.sh changed mode"}}))
}

func TestDeletedAndMoved(t *testing.T) {
	base := estate.with(tree{"a/nested/main.tf": backend("nested"), "a/nested/data": ""})
	expect(t, "delta", deltaOf(t, base, estate.with(tree{
		"images/web/web.pkr.hcl": deleted, "api/main.tf": deleted, "services/api/main.tf": backend("api"), configFile: "ignore: [api-v2]",
	})), graph.Delta{
		Stacks:        reasons(map[string][]string{"services/api": {"moved from api"}}),
		Moved:         map[string]string{"services/api": "api"},
		RemovedImages: []string{"web"}, Removed: []string{"a/nested"},
	})
}

func TestRenamedStackWithUnknownStateIsNoOrphan(t *testing.T) {
	base := tree{"stacks/web/main.tf": "terraform {\n  backend \"pg\" {}\n}\n"}
	delta := deltaOf(t, base, base.with(tree{configFile: "stacks: {web: {dir: stacks/web}}"}))
	expect(t, "delta", delta, graph.Delta{Stacks: reasons(map[string][]string{"web": {"moved from stacks/web"}}), Moved: map[string]string{"web": "stacks/web"}})
}

func TestStackWithAnotherStateIsReported(t *testing.T) {
	partial := func(key string) string { return strings.Replace(backend(key), `bucket = "acme"`, "", 1) }
	delta := deltaOf(t,
		tree{"key/main.tf": backend("old"), "partial/main.tf": partial("p"), "completed/main.tf": partial("c"), "workspace/main.tf": backend("w")},
		tree{
			"key/main.tf": backend("new"), "partial/main.tf": partial("q"), "completed/main.tf": backend("c"), "workspace/main.tf": backend("w"),
			configFile: "stacks: {workspace: {workspace: blue}}",
		})
	expect(t, "changes", delta.StateChanges, []graph.StateChange{
		{Stack: "key", From: "s3://acme/old", To: "s3://acme/new"},
		{Stack: "partial", From: "s3://*/p", To: "s3://*/q"},
		{Stack: "workspace", From: "s3://acme/w", To: "s3://acme/env:/blue/w"},
	})
}

func TestBadBaseHidesNothing(t *testing.T) {
	clash := estate.with(tree{"api-v2/main.tf": backend("api")})
	expect(t, "mending a clash", selected(deltaOf(t, clash, estate)), "api-v2")

	commits := snapshots(t, estate.with(tree{configFile: "stakcs: 1"}), estate)
	if _, err := project(t, commits[1]).Compare(commits[0]); err == nil || !strings.Contains(err.Error(), "base commit's configuration") {
		t.Errorf("got %v, want an error about the base's configuration", err)
	}
}

func TestAnEditThatChangesWhatAPatternDeclaresIsReadInFull(t *testing.T) {
	clash := tree{configFile: `stacks: {"{name}": {dir: "envs/*"}}`, "m/main.tf": backend("m"), "envs/m/main.tf": backend("envs/m")}
	// If the base had two stacks named m, the number of the others would decide which one is compared.
	for i := range 20 {
		for _, dir := range []string{"envs/d", "envs/w", "s"} {
			clash[fmt.Sprint(dir, i, "/main.tf")] = backend(fmt.Sprint(dir, i))
		}
		expect(t, fmt.Sprint("round ", i), selected(deltaOf(t, clash, clash.with(tree{"envs/m/main.tf": ""}))), "m")
	}
}

func TestProjectBelowTheTop(t *testing.T) {
	base := tree{
		"ops/main.tf":              backend("top") + call("../lib"),
		"ops/other.txt":            "",
		"ops/web/main.tf":          backend("web") + output(`file("../../VERSION")`),
		"ops/" + configFile:        "stacks: {web: {inputs: [../app]}}",
		"lib/main.tf":              "",
		"elsewhere/main.tf":        backend("elsewhere"),
		"ops/image/web.pkr.hcl":    template("web", shell("../../app/install.sh")),
		"app/install.sh":           "",
		"ops/image/unrelated.json": "{}",
	}
	commits := snapshots(t, tree{"README.md": ""}, base, base.with(tree{"lib/main.tf": "#", "VERSION": "2", "app/install.sh": "#"}), base.touch("ops/other.txt"))
	since := func(base, head int) graph.Delta {
		p, err := scan.Open(commits[head], "ops")
		testkit.Must(t, err)
		delta, err := p.Compare(commits[base])
		testkit.Must(t, err)
		return delta
	}
	expect(t, "a new project", selected(since(0, 1)), "image:image . web")
	expect(t, "files outside", since(1, 2), graph.Delta{
		Images: reasons(map[string][]string{"image": {"../app/install.sh changed"}}),
		Stacks: reasons(map[string][]string{".": {"../lib/main.tf changed"}, "web": {"../VERSION was added", "../app/install.sh changed"}}),
	})
	expect(t, "a file at the project's top", selected(since(1, 3)), "")
}

func TestSparseCloneGivesTheSameAnswer(t *testing.T) {
	origin := testkit.NewRepo(t, "ops")
	origin.Git("config", "uploadpack.allowFilter", "true")
	origin.Write(tree{"a/main.tf": backend("a") + call("../m"), "b/main.tf": backend("b"), "m/main.tf": ""})
	base := origin.Commit("first")
	origin.Append("m/main.tf", "#")
	origin.Commit("second")
	for _, flags := range [][]string{{"--filter=blob:none", "--sparse"}, {"--filter=tree:0", "--no-checkout", "--depth=1"}} {
		commits := checkout(t, origin.Clone(flags...), base, "HEAD")
		expect(t, flags[0], selected(compare(t, commits[0], commits[1])), "a")
	}

	cutOff := origin.Clone("--filter=blob:none", "--sparse")
	cutOff.Git("remote", "set-url", "origin", "file:///nowhere")
	if _, err := project(t, checkout(t, cutOff, "HEAD")[0]).Graph(); err == nil || !strings.Contains(err.Error(), "cannot be read") {
		t.Errorf("got %v, want an error for the files that cannot be fetched", err)
	}
}

func TestStacksShareAnInputAndDifferInItsExclusions(t *testing.T) {
	expectSelections(t, tree{
		"a/main.tf": backend("a"), "b/main.tf": backend("b"), "c/main.tf": backend("c"), "d/main.tf": backend("d"),
		configFile: `stacks:
  "[ab]": {inputs: ["app/**", "!app/docs/**"]}
  c: {inputs: ["app/**", "!**/*.py"]}
  d: {inputs: ["app/**"]}`,
	}, map[string]string{"app/main.py": "a b d", "app/docs/index.txt": "c d", "app/docs/conf.py": "d", "app/docs.txt": "a b c d"})
}

func TestAPathThatGoesUpFromASymlinkIsWatchedBothWays(t *testing.T) {
	expectSelections(t, tree{
		"a/main.tf": backend("a") + output(`file("../linked/../data.txt")`), "linked": link + "deep/down",
		"deep/down/other.txt": "", "deep/data.txt": "as the kernel takes it", "data.txt": "as Terraform cleans it",
	}, map[string]string{"deep/data.txt": "a", "data.txt": "a", "deep/down/other.txt": ""})
}
