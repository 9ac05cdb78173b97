package internal

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// layers lists the packages from the top. Each may import only those of later layers, and its own subpackages.
var layers = []string{
	"cli",
	"setup status terminal",
	"checkout",
	"job",
	"run selection",
	"approval",
	"ledger report",
	"branch stack image",
	"decide pipeline tfplan",
	"scan history s3ledger",
	"request bucket rollout",
	"buildkite ami packer terraform terragrunt gitrepo bundle vcs toolchain forecast",
	"graph record",
	"config",
	"notice shell textfile",
	"host secret",
}

// unaware lists what a package must not link, even by way of another.
var unaware = map[string]string{"stack": "buildkite", "image": "buildkite", "tfplan": "terraform", "decide": "buildkite", "pipeline": "buildkite", "scan": "buildkite"}

func TestImportsPointDown(t *testing.T) {
	const prefix = "pipeline-gen/internal/"
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}};{{join .Imports " "}};{{join .Deps " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	layerOf := func(path string) (top string, layer int) {
		top, _, _ = strings.Cut(strings.TrimPrefix(path, prefix), "/")
		return top, slices.IndexFunc(layers, func(layer string) bool { return slices.Contains(strings.Fields(layer), top) })
	}
	for line := range strings.Lines(string(out)) {
		fields := strings.Split(line, ";")
		name, layer := layerOf(fields[0])
		if !strings.HasPrefix(fields[0], prefix) || name == "testkit" || name == "simulation" || strings.HasSuffix(fields[0], "test") {
			continue
		}
		if layer < 0 {
			t.Errorf("package %s is in no layer", name)
		}
		for _, imported := range strings.Fields(fields[1]) {
			if other, below := layerOf(imported); strings.HasPrefix(imported, prefix) && other != name && below <= layer {
				t.Errorf("%s imports %s, which is not below it", fields[0], imported)
			}
		}
		if other := unaware[name]; other != "" && slices.Contains(strings.Fields(fields[2]), prefix+other) {
			t.Errorf("%s links %s", name, other)
		}
	}
}
