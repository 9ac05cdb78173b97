package setup

import (
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"

	"pipeline-gen/internal/report"
	"pipeline-gen/internal/scan"
)

// agentNeeds words what the code takes for granted of the machine that runs it.
func agentNeeds(inventory scan.Inventory) (lines []string) {
	users := map[string][]string{}
	note := func(user, format string, names ...string) {
		for _, name := range names {
			need := fmt.Sprintf(format, name)
			users[need] = addOnce(users[need], user)
		}
	}
	// The tools fail on a profile that the agent lacks, even where it has a role.
	const profile = "the AWS profile %s, which the code names."
	for _, image := range inventory.Images {
		note("image "+image.Name, profile, image.Profiles...)
		note("image "+image.Name, "the program %s, which Packer starts.", image.Programs...)
	}
	for _, stack := range inventory.Stacks {
		if !stack.IsPlanned() {
			continue
		}
		note(stack.Name, profile, stack.Profiles...)
		if kind := stack.Backend.Kind; kind == "remote" || kind == "cloud" {
			note(stack.Name, "a token for the `%s` backend. Set the workspace's execution mode to local, or the stack is only validated.", kind)
		}
	}
	for _, need := range slices.Sorted(maps.Keys(users)) {
		lines = append(lines, someOf(users[need])+": "+need)
	}
	return lines
}

// checkPrograms looks for what Packer starts. It only warns, since images may be built on another queue.
func (e *examination) checkPrograms(inventory scan.Inventory) {
	users := map[string][]string{}
	for _, image := range inventory.Images {
		if slices.ContainsFunc(image.Settings.Setup, func(command string) bool { return strings.Contains(command, "PATH=") }) {
			continue
		}
		for _, program := range image.Programs {
			users[program] = addOnce(users[program], "image "+image.Name)
		}
	}
	for _, program := range slices.Sorted(maps.Keys(users)) {
		if _, err := exec.LookPath(program); err != nil {
			e.found(report.Warning, "%s: Packer starts %s, which is not on PATH.\nInstall it on the agents that build images.", someOf(users[program]), program)
		}
	}
}
