// Package conventions recognises how a team lays out its var files, backends and environments,
// and words that as configuration. It only proposes: builds follow the configuration alone.
//
// What is a guess is marked as one. A guess about which state a stack uses is left commented
// out, since a wrong one would plan a second copy of everything.
package conventions

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/scan"
)

// Project is the code to look at, as scan.Project documents it.
type Project interface {
	Config() *config.Config
	Text(name string) string
	Assignments(name string) map[string]string
}

// Proposal is what to add to a project's configuration.
type Proposal struct {
	Ignore, Images, Stacks []*Entry
	// NotCarried says what of another tool's configuration has no place in ours.
	NotCarried []string
}

type survey struct {
	Project
	scan.Inventory
	Proposal
	// roots are the directories of the stacks, and codeDirs all that have Terraform code.
	roots, codeDirs map[string]bool
	// rootNames are the last parts of the roots' paths.
	rootNames map[string]bool
	assigned  map[string]map[string]string
	// scripts are those that select a workspace; nil until they are looked for.
	scripts []string
}

// Propose leaves alone each image and stack that is already configured.
func Propose(project Project, inventory scan.Inventory) *Proposal {
	s := &survey{Project: project, Inventory: inventory, roots: map[string]bool{}, codeDirs: map[string]bool{}, rootNames: map[string]bool{}, assigned: map[string]map[string]string{}}
	for _, stack := range s.Stacks() {
		s.roots[stack.Dir], s.rootNames[path.Base(stack.Dir)] = true, true
	}
	for _, dir := range s.CodeDirs {
		s.codeDirs[dir] = true
	}
	s.proposeImages()
	carried := s.carryAtlantis()
	var plans []plan
	for _, stack := range s.Stacks() {
		switch {
		case carried[stack.Dir] || s.isTemplate(stack):
		case !isConfigured(stack.Settings):
			plans = append(plans, s.planStack(stack))
		}
	}
	s.addPlans(plans)
	s.proposeTofu()
	for _, dir := range s.Unbacked {
		if !carried[dir] && !isExample(dir) {
			s.Proposal.Stacks = append(s.Proposal.Stacks, &Entry{
				Key: dir, Off: true, Fields: []Field{{Key: "dir", Value: dir}},
				Comment: "This looks like a root module, but has no backend block. Give it one, and it is found.\nIf `setup` writes the block, declare it:",
			})
		}
	}
	return &s.Proposal
}

// Stacks are the inventory's, not the proposal's.
func (s *survey) Stacks() []scan.InventoryStack { return s.Inventory.Stacks }

func isConfigured(settings config.Stack) bool {
	return settings.Dir != "" || settings.Workspace != "" || len(settings.VarFiles)+len(settings.BackendConfig) > 0
}

// isTemplate proposes to ignore a directory that has a backend and nothing to deploy, and reports whether it did.
func (s *survey) isTemplate(stack scan.InventoryStack) bool {
	if !stack.IsEmpty || stack.Settings.Dir != "" {
		return false
	}
	entry := &Entry{Key: stack.Dir, Comment: "A guess: it has a backend but no resources or modules, so it is more likely a template than a stack."}
	switch {
	case stack.Dir == "." || slices.ContainsFunc(s.Stacks(), func(other scan.InventoryStack) bool { return strings.HasPrefix(other.Dir, stack.Dir+"/") }):
		// Ignoring the directory would hide the stacks below it.
		s.Proposal.Stacks = append(s.Proposal.Stacks, &Entry{Key: stack.Name, Comment: entry.Comment, Fields: []Field{{Key: "manual", Value: true}}})
		return true
	case (len(stack.Outputs) > 0 || stack.HasData) && stack.State != "" && !s.sharesState(stack):
		// It has a state of its own, which other stacks may read.
		entry.Off = true
	}
	s.Ignore = append(s.Ignore, entry)
	return !entry.Off
}

func (s *survey) sharesState(stack scan.InventoryStack) bool {
	return slices.ContainsFunc(s.Stacks(), func(other scan.InventoryStack) bool { return other.State == stack.State && other.Name != stack.Name })
}

func (s *survey) proposeTofu() {
	var names []string
	evidence, count := "", 0
	for _, stack := range s.Stacks() {
		if stack.Tofu != "" && stack.Settings.Binary == "terraform" {
			// init names a directory's stacks DIR or DIR@ENV.
			names, evidence, count = append(names, stack.Name, stack.Name+"@*"), stack.Tofu, count+1
		}
	}
	if count == 0 {
		return
	}
	key := "{" + strings.Join(names, ",") + "}"
	if count == len(s.Stacks()) {
		key = "**"
	}
	s.Proposal.Stacks = slices.Insert(s.Proposal.Stacks, 0, &Entry{Key: key, Comment: "The code is OpenTofu's: see " + evidence + ".", Fields: []Field{{Key: "binary", Value: "tofu"}}})
}

var example = regexp.MustCompile(`(?i)(^|[/._-])(examples?|samples?|templates?|tmpl|dist|skel|fixtures?|testdata)([/._-]|$)`)

func isExample(name string) bool { return example.MatchString(name) }

func (s *survey) assignments(name string) map[string]string {
	if _, read := s.assigned[name]; !read {
		s.assigned[name] = s.Assignments(name)
	}
	return s.assigned[name]
}

func (s *survey) exists(name string) bool {
	_, found := slices.BinarySearch(s.Files, name)
	return found
}
