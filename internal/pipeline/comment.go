package pipeline

import (
	"pipeline-gen/internal/config"
	"pipeline-gen/internal/record"
)

// A build's comment steps are told apart by their attempt. The first is the closing one.
const (
	// EarlyComment is the one that a deploy build's first failure adds.
	EarlyComment = 2
	// WaitingComment is the one that its first block adds.
	WaitingComment = 3
	// MaxComments bounds those that retried jobs add.
	MaxComments = 20
)

// CommentStep returns a step that writes the pull request's comment once the given steps have ended, however they did.
func (b Builder) CommentStep(attempt int, after []Step) Step {
	var keys []string
	for _, step := range after {
		keys = append(keys, step.Key())
	}
	return b.commentAfter(attempt, keys)
}

func (b Builder) commentAfter(attempt int, keys []string) Step {
	step := b.command(Comment, b.Keys.Project, attempt, keys)
	step["allow_dependency_failure"], step["soft_fail"] = true, true
	step["retry"] = map[string]any{"manual": map[string]any{"permit_on_passed": true}}
	// A host cannot edit a comment only if it is unchanged, so a project's builds take turns.
	step.exclusive(b.group("comment", "all"), "eager")
	return step.merge(b.attributes(config.StepComment)).retryIfLost()
}

// mostComments counts the comment steps that a build could come to have.
func mostComments(decision *record.Decision) int {
	if decision.Comment {
		return MaxComments
	}
	return 0
}
