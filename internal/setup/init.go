// Package setup is init and doctor: it sets a repository up, and checks what it needs.
package setup

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"pipeline-gen/internal/checkout"
	"pipeline-gen/internal/config"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/report"
	"pipeline-gen/internal/scan"
	"pipeline-gen/internal/scan/files"
	"pipeline-gen/internal/setup/conventions"
)

// PlaceholderPlugin stands for where the user's copy of the plugin lives.
const PlaceholderPlugin = "your-org/pipeline-gen"

// pipelineFiles are where `buildkite-agent pipeline upload` looks.
var pipelineFiles = []string{
	".buildkite/pipeline.yml", ".buildkite/pipeline.yaml", ".buildkite/pipeline.json",
	"buildkite.yml", "buildkite.yaml", "buildkite.json", "buildkite/pipeline.yml", "buildkite/pipeline.yaml", "buildkite/pipeline.json",
}

const configTemplate = `# Every setting is optional. "pipeline-gen explain" shows what is found.

# It tags the AMIs and names the locks, so choose it once.
project: %s
# Only builds of this branch publish and apply.
deploy_branch: %s

%s`

const exampleSteps = `# steps:
#   all: {agents: {queue: ops}}
#   approve: {allowed_teams: [platform]}
`

const stepsTemplate = `steps:
  # Generated steps inherit no queue. This is the one in %s.
  all: {agents: {queue: %s}}
  # approve: {allowed_teams: [platform]}
`

const todoTemplate = `
Left to do:
  1. Give the agents PIPELINE_GEN_API_TOKEN, an API token with the scope read_builds.
     Without it, BUILDKITE_API_TOKEN is read.
  2. Give them PIPELINE_GEN_PLAN_KEY, from "pipeline-gen keygen".
  3. In the pipeline's settings, exempt %[1]s from Cancel Intermediate Builds (filter: !%[1]s).
     Start the agents with cancel-grace-period=301 (v4: cancel-signal-timeout=5m), or a canceled apply can lose its state.
%[2]sThen run "pipeline-gen doctor", commit, and push.
`

const imageTodo = `  4. Schedule a weekly build of %s with PIPELINE_GEN_REFRESH=all, to pick up patches.
  5. To rebuild nothing on the first day: pipeline-gen image publish NAME --ami ID
`

type initialiser struct{ *checkout.Project }

// Init writes the configuration and the pipeline's step, and shows what is then found. It overwrites no file.
func Init(project *checkout.Project, plugin string) error {
	p := initialiser{project}
	inventory, err := p.Inventory()
	if err != nil {
		// What cannot be read is often mended under `ignore`, in the very file that is written here.
		return errors.Join(p.writeConfig(&conventions.Proposal{}), p.writeStep(plugin), err)
	}
	inventory, hasUnits := p.withUnits(inventory)
	proposal := conventions.Propose(p, inventory)
	proposal.Terragrunt = hasUnits
	g, scanErr := p.Graph()
	if p.Config().File == "" {
		// With no stack, the entry would be warned of for matching nothing.
		if g, scanErr = p.prove(proposal); scanErr == nil && len(g.Stacks) > 0 {
			proposal.SetOnEveryStack(conventions.Field{Key: "validate_step", Value: "in-plan", Comment: "Each plan job validates too, which saves a job for each stack."})
		}
	}
	if scanErr == nil {
		p.showFound(g)
	}
	if len(proposal.NotCarried) > 0 {
		fmt.Fprintf(p.Log, "Not carried over from Atlantis:\n  %s\n\n", strings.Join(proposal.NotCarried, "\n  "))
	}
	if err := errors.Join(p.writeConfig(proposal), p.writeStep(plugin), scanErr); err != nil {
		return err
	}
	forImages := ""
	if len(g.Images) > 0 {
		forImages = fmt.Sprintf(imageTodo, p.DeployBranch())
	}
	fmt.Fprintf(p.Log, todoTemplate, p.DeployBranch(), forImages)
	return nil
}

// withUnits returns the inventory that `terragrunt: true` would give, and whether that is to be proposed.
func (p initialiser) withUnits(inventory scan.Inventory) (scan.Inventory, bool) {
	if p.Config().File != "" {
		return inventory, !p.Config().Terragrunt && len(inventory.Units) > 0
	}
	// Only under that setting are stack files reported as not supported.
	hasStackFile := slices.ContainsFunc(inventory.Files, func(name string) bool { return path.Base(name) == files.TerragruntStackFile })
	if !hasStackFile && !slices.ContainsFunc(inventory.Files, func(name string) bool { return strings.HasPrefix(path.Base(name), files.TerragruntFile) }) {
		return inventory, false
	}
	configured, err := p.WithConfig(config.DefaultFile, []byte((&conventions.Proposal{Terragrunt: true}).YAML()))
	if err != nil {
		return inventory, false
	}
	// A failure to read is met again, and reported, when the proposal is proved.
	if other, err := configured.Inventory(); err == nil && (len(other.Units) > 0 || hasStackFile) {
		return other, true
	}
	return inventory, false
}

// prove returns the graph under a proposal. Where a build would refuse that, it comments out the entries that are to blame.
func (p initialiser) prove(proposal *conventions.Proposal) (*graph.Graph, error) {
	try := func() (*graph.Graph, error) {
		configured, err := p.WithConfig(config.DefaultFile, []byte(proposal.YAML()))
		if err != nil {
			return nil, err
		}
		return configured.Graph()
	}
	g, err := try()
	if err == nil {
		return g, nil
	}
	// Each line of an error is one fault, and an entry is to blame if there are fewer without it.
	faults := func(err error) int {
		if err == nil {
			return 0
		}
		return strings.Count(err.Error(), "\n") + 1
	}
	for _, entry := range slices.Backward(slices.Concat(proposal.Images, proposal.Stacks)) {
		if entry.Off || err == nil {
			continue
		}
		entry.Off = true
		if without, lesser := try(); faults(lesser) < faults(err) {
			first, _, _ := strings.Cut(err.Error(), "\n")
			entry.Comment = strings.TrimSpace(entry.Comment + "\nThis is off, because a build would refuse it: " + first)
			g, err = without, lesser
		} else {
			entry.Off = false
		}
	}
	return g, err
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
			line += " (" + notice.OnlyValidated.With(stack.ValidateOnly).Text + ")"
		}
		fmt.Fprintln(p.Log, line)
	}
	if len(g.Stacks) == 0 {
		fmt.Fprintln(p.Log, "A stack is a directory with a backend block. Declare any other with `dir:` under `stacks:`.")
	}
	if len(g.LeftOut) > 0 {
		fmt.Fprintf(p.Log, "\nLeft out:\n  %s\n", strings.Join(notice.Texts(g.LeftOut), "\n  "))
	}
	if found := problems(g); len(found) > 0 {
		fmt.Fprintf(p.Log, "\nProblems, to mend in %s unless the agents supply what is missing:\n  %s\n", filepath.Join(p.Within, cmp.Or(p.Config().File, config.DefaultFile)), strings.Join(found, "\n  "))
	}
	if len(g.Warnings) > 0 {
		fmt.Fprintf(p.Log, "\nIt has %s, which \"pipeline-gen doctor\" lists.\n", report.Plural(len(g.Warnings), "warning"))
	}
	fmt.Fprintln(p.Log)
}

// someOf lists names on part of a line. `explain` gives each image's and stack's problems in full.
func someOf(names []string) string {
	if slices.Equal(names, []string{"."}) {
		return "stack ."
	}
	return strings.Join(record.Abridge(names, 2), ", ")
}

// problems words each problem once, after the names of those that have it.
func problems(g *graph.Graph, except ...notice.WarningKind) (lines []string) {
	var order []string
	names := map[string][]string{}
	note := func(name string, problems []notice.Warning) {
		for _, problem := range problems {
			if slices.Contains(except, problem.Kind) {
				continue
			}
			if names[problem.Text] = append(names[problem.Text], name); len(names[problem.Text]) == 1 {
				order = append(order, problem.Text)
			}
		}
	}
	for _, image := range g.Images {
		note("image "+image.Name, image.Problems)
	}
	for _, stack := range g.Stacks {
		note(stack.Name, stack.Problems)
	}
	for _, text := range order {
		lines = append(lines, someOf(names[text])+": "+text)
	}
	return lines
}

func (p initialiser) writeConfig(proposal *conventions.Proposal) error {
	comment := p.proposeComment()
	if file := p.Config().File; file != "" {
		fmt.Fprintf(p.Log, "Kept %s, which exists.\n", filepath.Join(p.Within, file))
		if !proposal.IsEmpty() {
			fmt.Fprintln(p.Log, "Add these entries to it, under the keys that it already has:")
			fmt.Fprintln(p.Stdout, proposal.YAML())
		}
		return nil
	}
	name := p.Name
	if p.Within != "" {
		// Several projects in one repository must not share a name.
		name += "-" + strings.ReplaceAll(p.Within, "/", "-")
	}
	steps := exampleSteps
	if queue := p.queue(); queue != "" {
		steps = fmt.Sprintf(stepsTemplate, pipelineFile(p.Project), strconv.Quote(queue))
	}
	return p.create(filepath.Join(p.Within, config.DefaultFile), fmt.Sprintf(configTemplate, strconv.Quote(name), strconv.Quote(p.DeployBranch()), steps+comment)+proposal.YAML())
}

// queue returns the existing pipeline's, unless there are several to choose from, or only an upload can fill it in.
func (p initialiser) queue() string {
	if queues := pipelineQueues(p.Project); len(queues) == 1 && !strings.Contains(queues[0], "$") {
		return queues[0]
	}
	return ""
}

func (p initialiser) writeStep(plugin string) error {
	options := " ~"
	if p.Within != "" {
		options = "\n          root: " + strconv.Quote(strings.ReplaceAll(p.Within, "$", "$$"))
	}
	agents := ""
	if queue := p.queue(); queue != "" {
		agents = fmt.Sprintf("    agents: {queue: %q}\n", queue)
	}
	step := fmt.Sprintf("  - label: \":pipeline: Decide what to run\"\n%s    plugins:\n      - %s:%s\n", agents, strconv.Quote(plugin), options)
	if strings.HasPrefix(plugin, PlaceholderPlugin+"#") {
		defer fmt.Fprintf(p.Log, "In that step, replace %s with where your copy of the plugin lives.\n", plugin)
	}
	existing := pipelineFile(p.Project)
	if existing == "" {
		return p.create(pipelineFiles[0], "steps:\n"+step)
	}
	fmt.Fprintf(p.Log, "Kept %s, which exists. Unless it has one, add this step to it:\n", existing)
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
