// Package setup is init and doctor: it sets a repository up, and checks what it needs.
package setup

import (
	"cmp"
	"errors"
	"fmt"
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
# Each job fetches the Terraform, OpenTofu or Packer that the code asks for.
install_tools: true
%s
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
  1. %[3]s
  2. Give them PIPELINE_GEN_PLAN_KEY, from "pipeline-gen keygen".
  3. In the pipeline's settings, exempt %[1]s from Cancel Intermediate Builds (filter: !%[1]s).
     Start the agents with cancel-grace-period=301 (v4: cancel-signal-timeout=5m), or a canceled apply can lose its state.
%[2]sThen run "pipeline-gen doctor", commit, and push.
`

const imageTodo = `  4. Schedule a weekly build of %s with PIPELINE_GEN_REFRESH=all, to pick up patches.
  5. To rebuild nothing on the first day: pipeline-gen image publish NAME --ami ID
`

func pluginTodo(inventory scan.Inventory) string {
	var plugins, images []string
	for _, image := range inventory.Images {
		if len(image.Plugins) > 0 {
			plugins, images = append(plugins, image.Plugins...), append(images, image.Name)
		}
	}
	if len(images) == 0 {
		return ""
	}
	return fmt.Sprintf("  6. Give the agents the Packer plugins that no required_plugins block names: %s (for %s).\n",
		strings.Join(slices.Compact(slices.Sorted(slices.Values(plugins))), ", "), someOf(images))
}

type initialiser struct{ *checkout.Project }

// Init writes the configuration and the pipeline's step, and shows what is then found. It overwrites no file.
func Init(project *checkout.Project, plugin string) error {
	p := initialiser{project}
	inventory, err := p.Inventory()
	if err != nil {
		// What cannot be read is often mended under `ignore`, in the very file that is written here.
		return errors.Join(p.writeConfig(&conventions.Proposal{}, config.Ledger{}), p.writeStep(plugin), err)
	}
	inventory, hasUnits := p.withUnits(inventory)
	proposal := conventions.Propose(p, inventory)
	proposal.Terragrunt = hasUnits
	g, scanErr := p.Graph()
	if !p.hasConfig() {
		g, scanErr = p.prove(proposal)
	}
	if scanErr == nil && len(g.Images) > 0 {
		g, scanErr = p.linkImages(proposal, g)
	}
	// With no stack, the entry would be warned of for matching nothing.
	if !p.hasConfig() && scanErr == nil && len(g.Stacks) > 0 {
		proposal.SetOnEveryStack(conventions.Field{Key: "validate_step", Value: "in-plan", Comment: "Each plan job validates too, which saves a job for each stack."})
	}
	if scanErr == nil {
		p.showFound(g)
		p.showList("Your scripts do more than builds would:", append(proposal.Differences, p.ignoredOnDisk(inventory)...))
		p.showList("From image to stack:", slices.Concat(conventions.Idle(p, inventory, g), p.lookupAdvice(g)))
	}
	p.showList("Not carried over from Atlantis:", proposal.NotCarried)
	home := p.Config().Ledger
	if !p.hasConfig() && scanErr == nil {
		home = p.proposeLedger(proposal)
	}
	if err := errors.Join(p.writeConfig(proposal, home), p.writeStep(plugin), scanErr); err != nil {
		return err
	}
	forImages := ""
	if len(g.Images) > 0 {
		forImages = fmt.Sprintf(imageTodo, p.DeployBranch()) + pluginTodo(inventory)
	}
	fmt.Fprintf(p.Log, todoTemplate, p.DeployBranch(), forImages, ledgerTodo(home))
	return nil
}

func (p initialiser) showList(heading string, lines []string) {
	if len(lines) > 0 {
		fmt.Fprintf(p.Log, "%s\n  %s\n\n", heading, strings.Join(lines, "\n  "))
	}
}

// ignoredOnDisk names the var files that Terraform loads in this checkout, and would not find on an agent.
func (p initialiser) ignoredOnDisk(inventory scan.Inventory) (lines []string) {
	for _, stack := range inventory.Stacks {
		entries, _ := os.ReadDir(filepath.Join(p.Repo.Root(), p.Within, stack.Dir))
		for _, entry := range entries {
			if name := path.Join(stack.Dir, entry.Name()); files.IsAutoTerraformVariables(entry.Name()) && p.Text(name) == "" {
				lines = append(lines, stack.Name+": Terraform loads "+name+" here, but git does not have its values. Commit them, or set them on the agents.")
			}
		}
	}
	return slices.Compact(lines)
}

// withUnits returns the inventory that `terragrunt: true` would give, and whether that is to be proposed.
func (p initialiser) withUnits(inventory scan.Inventory) (scan.Inventory, bool) {
	if p.hasConfig() {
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
	// blame halves the entries while turning them off removes a fault, so that it takes few tries to find one among many.
	var blame func(entries []*conventions.Entry)
	blame = func(entries []*conventions.Entry) {
		if err == nil || len(entries) == 0 {
			return
		}
		turn(entries, true)
		without, other := try()
		turn(entries, false)
		isGone := func(fault string) bool { return !slices.Contains(faults(other), fault) }
		switch half := len(entries) / 2; {
		case half == 0 && len(faults(other)) < len(faults(err)):
			entries[0].Off = true
			entries[0].Comment = strings.TrimSpace(entries[0].Comment + "\nThis is off, because a build would refuse it: " + faults(err)[0])
			g, err = without, other
		case half > 0 && slices.ContainsFunc(faults(err), isGone):
			blame(entries[half:])
			blame(entries[:half])
		}
	}
	blame(slices.DeleteFunc(slices.Concat(proposal.Images, proposal.Stacks), func(entry *conventions.Entry) bool { return entry.Off }))
	return g, err
}

func turn(entries []*conventions.Entry, off bool) {
	for _, entry := range entries {
		entry.Off = off
	}
}

// faults returns the lines of an error, each of which is one fault.
func faults(err error) []string {
	if err == nil {
		return nil
	}
	return strings.Split(err.Error(), "\n")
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
	found := problems(g)
	for _, warning := range g.Warnings {
		// Builds warn of these, but here they are news: the job would fail.
		if slices.Contains([]notice.WarningKind{notice.ImageInputMissing, notice.StackInputMissing, notice.DoesNotParse}, warning.Kind) && !isMadeBySetup(g, warning) {
			found = append(found, warning.Text)
		}
	}
	if len(found) > 0 {
		fmt.Fprintf(p.Log, "\nProblems, to mend in %s unless the agents supply what is missing:\n  %s\n", filepath.Join(p.Within, cmp.Or(p.Config().File, config.DefaultFile)), strings.Join(found, "\n  "))
	}
	if len(g.Warnings) > 0 {
		fmt.Fprintf(p.Log, "\nIt has %s, which \"pipeline-gen doctor\" lists.\n", report.Plural(len(g.Warnings), "warning"))
	}
	fmt.Fprintln(p.Log)
}

func isMadeBySetup(g *graph.Graph, warning notice.Warning) bool {
	return warning.Kind == notice.ImageInputMissing && len(g.Image(warning.Image).Settings.Setup) > 0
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

func (p initialiser) writeConfig(proposal *conventions.Proposal, home config.Ledger) error {
	comment := p.proposeComment()
	file := cmp.Or(p.Config().File, config.DefaultFile)
	if p.hasConfig() {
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
	return p.create(filepath.Join(p.Within, file), fmt.Sprintf(configTemplate, strconv.Quote(name), strconv.Quote(p.DeployBranch()), ledgerSetting(home), steps+comment)+proposal.YAML())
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
	if existing == "" || !p.isTaken(existing) {
		return p.create(cmp.Or(existing, pipelineFiles[0]), "steps:\n"+step)
	}
	fmt.Fprintf(p.Log, "Kept %s, which exists. Unless it has one, add this step to it:\n", existing)
	_, err := fmt.Fprint(p.Stdout, step)
	return err
}

// hasConfig is false for an empty file too, which holds nothing to keep.
func (p initialiser) hasConfig() bool { return p.Config().File != "" && p.Text(p.Config().File) != "" }

// isTaken reports whether the repository has anything but an empty file at a path.
func (p initialiser) isTaken(name string) bool {
	info, err := os.Lstat(filepath.Join(p.Repo.Root(), name))
	return err == nil && (info.Size() > 0 || !info.Mode().IsRegular())
}

// create writes a file of the repository, unless it exists. The file gets its name only once it
// is whole, because the next init would keep what a full disk or a kill had left of it.
func (p initialiser) create(name, content string) error {
	if p.isTaken(name) {
		fmt.Fprintf(p.Log, "Kept %s, which exists. If git ignores it, pipeline-gen does too.\n", name)
		return nil
	}
	path := filepath.Join(p.Repo.Root(), name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	draft := filepath.Join(filepath.Dir(path), ".init-draft")
	defer os.Remove(draft)
	err := os.WriteFile(draft, []byte(content), 0o644)
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		return fmt.Errorf("%s was not written: %w.\nMend that, and run init again", name, err)
	}
	fmt.Fprintf(p.Log, "Wrote %s.\n", name)
	return nil
}
