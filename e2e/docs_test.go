package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"gopkg.in/yaml.v3"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/testkit"
)

// pages returns the manual's text by path.
func pages(t *testing.T) map[string]string {
	t.Helper()
	texts := map[string]string{}
	for _, pattern := range []string{"README.md", "docs/*.md", "fixtures/*/README.md"} {
		paths, err := filepath.Glob(filepath.Join(testkit.ProjectRoot(), pattern))
		if err != nil || len(paths) == 0 {
			t.Fatalf("there is no %s: %v", pattern, err)
		}
		for _, path := range paths {
			texts[path] = testkit.ReadFile(t, path)
		}
	}
	return texts
}

func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func fences(language, text string) []string { return captures("(?s)```"+language+"\n(.*?)```", text) }

func TestTheREADMEsCommandsRun(t *testing.T) {
	t.Parallel()
	script := strings.Join(fences("sh", testkit.ReadFile(t, testkit.ProjectRoot(), "README.md")), "")
	// This test is part of `make test`, which can only be asked what it would do.
	cmd := exec.Command("sh", "-ec", strings.ReplaceAll(script, "make test", "make -n test"))
	cmd.Dir = testkit.ProjectRoot()
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "BUILDKITE") })
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
	Text{t, "their output", string(out)}.Want("Build and publish web", "Plan stacks/staging", "Approve stacks/production", "scripts/test")
}

func TestEveryYAMLAndJSONExampleIsValid(t *testing.T) {
	t.Parallel()
	var plugin struct{ Configuration any }
	testkit.Must(t, yaml.Unmarshal([]byte(testkit.ReadFile(t, testkit.ProjectRoot(), "plugin.yml")), &plugin))
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft7)
	testkit.Must(t, compiler.AddResource("plugin.json", plugin.Configuration))
	options, checkPipeline := compiler.MustCompile("plugin.json"), testkit.PipelineChecker(t)

	pluginExamples := 0
	for path, text := range pages(t) {
		want := func(err error, example string) {
			if err != nil {
				t.Errorf("%s: %v, in:\n%s", path, err, example)
			}
		}
		for _, example := range fences("json", text) {
			want(json.Unmarshal([]byte(example), new(any)), example)
		}
		for _, example := range fences("yaml", text) {
			var pipeline struct {
				Steps []struct{ Plugins []map[string]map[string]any }
			}
			if yaml.Unmarshal([]byte(example), &pipeline) != nil || len(pipeline.Steps) == 0 {
				_, err := config.Parse(config.DefaultFile, []byte(example), nil)
				want(err, example)
				continue
			}
			if checkPipeline != nil {
				want(checkPipeline([]byte(example)), example)
			}
			for _, step := range pipeline.Steps {
				for _, entry := range step.Plugins {
					for _, given := range entry {
						pluginExamples++
						want(options.Validate(given), example)
					}
				}
			}
		}
	}
	if pluginExamples == 0 {
		t.Error("no example uses the plugin")
	}
}

func TestEveryCommandInTheManualParses(t *testing.T) {
	t.Parallel()
	env := testkit.NewEnv(t)
	for path, text := range pages(t) {
		for _, line := range captures("(?m)(?:^|`)pipeline-gen ([a-z][^`|#\\[\n]*)", strings.Join(fences("sh", text), "")+strings.Join(captures("(`pipeline-gen [^`]*`)", text), "\n")) {
			// What follows two dashes is another program's, and would take --help with it.
			own, _, _ := strings.Cut(line, " -- ")
			args := strings.Fields(own)
			out, err := env.Command(t.TempDir(), Binary(t), append(args, "--help")...).CombinedOutput()
			if err != nil || !strings.Contains(string(out), "\n  pipeline-gen "+args[0]) {
				t.Errorf("%s has `pipeline-gen %s`: %v\n%s", path, line, err, out)
			}
		}
	}
}

func TestEveryLinkInTheManualLeadsSomewhere(t *testing.T) {
	t.Parallel()
	texts, punctuation := pages(t), regexp.MustCompile(`[^\w -]`)
	for path, text := range texts {
		for _, link := range captures(`\]\(([^):]+)\)`, text) {
			file, anchor, _ := strings.Cut(link, "#")
			target := path
			if file != "" {
				target = filepath.Join(filepath.Dir(path), file)
			}
			_, err := os.Stat(target)
			if err != nil || anchor != "" && !slices.ContainsFunc(captures(`(?m)^#+ (.*)$`, texts[target]), func(heading string) bool {
				return anchor == strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
			}) {
				t.Errorf("%s links to %s", path, link)
			}
		}
	}
}
