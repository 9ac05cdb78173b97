package scan

import (
	"slices"

	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/scan/tfcode"
)

const needsWorkspace = "only its `workspace_key_prefix` tells its state from another stack's; set `workspace` to plan it"

// state returns where the stack's state lives. The code cannot hold that answer, since two commits may share it.
func (s *stack) state() tfcode.State {
	if s.ValidateOnly == needsWorkspace {
		return s.code.Backend.Workspaces
	}
	return s.code.Backend.State
}

// holdForWorkspaces finds the stacks that share a key and differ in their
// workspace prefix. They never run in the default workspace, where they would
// clash, so they are only validated until the configuration names one.
func holdForWorkspaces(found *contents) {
	sharing := map[string][]*stack{}
	for _, s := range found.stacks {
		if s.State != "" {
			sharing[s.State] = append(sharing[s.State], s)
		}
	}
	var held []string
	for _, s := range found.stacks {
		backend := s.code.Backend
		differs := func(other *stack) bool { return other.code.Backend.Workspaces != backend.Workspaces }
		if backend.Workspaces != (tfcode.State{}) && slices.ContainsFunc(sharing[s.State], differs) {
			s.State, s.ValidateOnly = "", needsWorkspace
			held = append(held, s.Name)
		}
	}
	if len(held) > 0 {
		found.warnings = append(found.warnings, graph.Warning{
			Text: "Stacks that would share a state in the default workspace are only validated: " + listed(held) + ". To plan one, set its `workspace`.",
		})
	}
}
