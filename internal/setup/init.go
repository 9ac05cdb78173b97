// Package setup is init and doctor: it sets a repository up, and checks what it needs.
package setup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"pipeline-gen/internal/checkout"
	"pipeline-gen/internal/config"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/report"
)

// PlaceholderPlugin stands for where the user's copy of the plugin lives.
const PlaceholderPlugin = "your-org/pipeline-gen"

// pipelineFiles are where `buildkite-agent pipeline upload` looks.
var pipelineFiles = []string{
	".buildkite/pipeline.yml", ".buildkite/pipeline.yaml", ".buildkite/pipeline.json",
	"buildkite.yml", "buildkite.yaml", "buildkite.json", "buildkite/pipeline.yml", "buildkite/pipeline.yaml", "buildkite/pipeline.json",
}

const configTemplate = `# Every setting is optional. "pipeline-gen explain" shows what is found without any.

# It tags the AMIs and names the locks, so choose it once.
project: %s
# Only builds of this branch publish and apply.
deploy_branch: %s

# ignore: ["sandbox/**"]
# steps:
#   all: {agents: {queue: ops}}
#   approve: {allowed_teams: [platform]}
# stacks:
#   "**":
#     protect: ["aws_db_instance.*"]
`

const todoTemplate = `
Left to do:
  1. Give the agents BUILDKITE_API_TOKEN, an API token with the scope read_builds.
  2. Give them PIPELINE_GEN_PLAN_KEY, from "pipeline-gen keygen".
  3. In the pipeline's settings, exempt %[1]s from Cancel Intermediate Builds (filter: !%[1]s).
%[2]sThen run "pipeline-gen doctor", commit, and push.
`

const imageTodo = `  4. Schedule a weekly build of %s with PIPELINE_GEN_REFRESH=all, to pick up patches.
  5. To rebuild nothing on the first day: pipeline-gen image publish NAME --ami ID
`

type initialiser struct{ *checkout.Project }

// Init shows what is found, and writes the configuration and the pipeline's step. It overwrites no file.
func Init(project *checkout.Project, plugin string) error {
	p := initialiser{project}
	// What is wrong with the code is often mended in the very file that is written here.
	g, scanErr := p.Graph()
	if scanErr == nil {
		p.showFound(g)
	}
	if err := errors.Join(p.writeConfig(), p.writeStep(plugin)); err != nil || scanErr != nil {
		return errors.Join(err, scanErr)
	}
	forImages := ""
	if len(g.Images) > 0 {
		forImages = fmt.Sprintf(imageTodo, p.DeployBranch())
	}
	fmt.Fprintf(p.Log, todoTemplate, p.DeployBranch(), forImages)
	return nil
}

func (p initialiser) showFound(g *graph.Graph) {
	fmt.Fprintf(p.Log, "Found %s and %s.\n", report.Plural(len(g.Images), "image"), report.Plural(len(g.Stacks), "stack"))
	for _, image := range g.Images {
		fmt.Fprintf(p.Log, "  image %s, in %s\n", image.Name, image.Path)
	}
	for _, stack := range g.Stacks {
		line := "  stack " + stack.Name
		if len(stack.Launches) > 0 {
			line += ", which launches " + strings.Join(stack.Launches, ", ")
		}
		if !stack.IsPlanned() {
			line += " (only validated: " + stack.ValidateOnly.Text + ")"
		}
		fmt.Fprintln(p.Log, line)
	}
	if len(g.Stacks) == 0 {
		fmt.Fprintln(p.Log, "A stack is a directory with a backend block. Declare any other with `dir:` under `stacks:`.")
	}
	if len(g.Warnings) > 0 {
		fmt.Fprintf(p.Log, "It has %s, which \"pipeline-gen doctor\" lists.\n", report.Plural(len(g.Warnings), "warning"))
	}
	fmt.Fprintln(p.Log)
}

func (p initialiser) writeConfig() error {
	if file := p.Config().File; file != "" {
		fmt.Fprintf(p.Log, "Kept %s, which exists.\n", filepath.Join(p.Within, file))
		return nil
	}
	name := p.Name
	if p.Within != "" {
		// Several projects in one repository must not share a name.
		name += "-" + strings.ReplaceAll(p.Within, "/", "-")
	}
	return p.create(filepath.Join(p.Within, config.DefaultFile), fmt.Sprintf(configTemplate, strconv.Quote(name), strconv.Quote(p.DeployBranch())))
}

func (p initialiser) writeStep(plugin string) error {
	options := " ~"
	if p.Within != "" {
		options = "\n          root: " + strconv.Quote(strings.ReplaceAll(p.Within, "$", "$$"))
	}
	step := fmt.Sprintf("  - label: \":pipeline: Decide what to run\"\n    plugins:\n      - %s:%s\n", strconv.Quote(plugin), options)
	if strings.HasPrefix(plugin, PlaceholderPlugin+"#") {
		defer fmt.Fprintf(p.Log, "In that step, replace %s with where your copy of the plugin lives.\n", plugin)
	}
	at := slices.IndexFunc(pipelineFiles, func(file string) bool {
		_, err := os.Lstat(filepath.Join(p.Repo.Root(), file))
		return err == nil
	})
	if at < 0 {
		return p.create(pipelineFiles[0], "steps:\n"+step)
	}
	fmt.Fprintf(p.Log, "Kept %s, which exists. Unless it has one, add this step to it:\n", pipelineFiles[at])
	_, err := fmt.Fprint(p.Stdout, step)
	return err
}

// create writes a file of the repository, unless it exists.
func (p initialiser) create(name, content string) error {
	path := filepath.Join(p.Repo.Root(), name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		fmt.Fprintf(p.Log, "Kept %s, which exists. If git ignores it, pipeline-gen does too.\n", name)
		return nil
	}
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	fmt.Fprintf(p.Log, "Wrote %s.\n", name)
	return nil
}
