package pipeline

import (
	"maps"
	"strconv"
	"strings"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/request"
	"pipeline-gen/internal/shell"
)

// Job is a kind of generated command step. Its value is the plugin's `job` option.
type Job string

// The jobs.
const (
	ImageBuild    Job = "image-build"
	ImageValidate Job = "image-validate"
	ImagePublish  Job = "image-publish"
	// ImageBuildPublish does both in one job.
	ImageBuildPublish Job = "image-build-publish"
	// ImagePromote moves a channel, and is named as "web:production".
	ImagePromote Job = "image-promote"
	Validate     Job = "validate"
	Plan         Job = "plan"
	Apply        Job = "apply"
	Unlock       Job = "unlock"
	// Follow waits for a stack's rollout, and Settle then judges it.
	Follow Job = "follow"
	Settle Job = "settle"
	// Ask adds the block that the stacks of an approval group share.
	Ask Job = "ask"
	// Comment writes the pull request's comment. Its name is the project's.
	Comment Job = "comment"
)

// IsImage reports whether the job works on an image, and not on a stack.
func (j Job) IsImage() bool { return strings.HasPrefix(string(j), "image-") }

// Jobs lists them all.
var Jobs = []Job{
	ImageBuild, ImageValidate, ImagePublish, ImageBuildPublish, ImagePromote,
	Validate, Plan, Apply, Follow, Settle, Unlock, Ask, Comment,
}

// Exit statuses that generated steps act on.
const (
	// ExitDrift is a drift check that found a difference.
	ExitDrift = 3
	// ExitReplanned is a stale apply that uploaded a fresh plan. It soft-fails, so that dependents wait for that plan.
	ExitReplanned = 75
	// ExitOutOfMemory is a plan thrown away after an OOM kill. It is retried automatically.
	ExitOutOfMemory = 76
	// ExitPending is a preview that cannot be planned until something else is deployed. It soft-fails.
	ExitPending = 77
)

// Launcher says how generated steps start pipeline-gen.
type Launcher struct {
	// Root is the project's directory within the repository; empty for the top.
	Root string
	// Plugin is the "source#ref" to name; when empty, steps are plain commands.
	Plugin  string
	Options map[string]any
}

// Arguments returns the command line of a job, without the program's name.
func Arguments(root string, job Job, name string, attempt int) []string {
	command := strings.Split(string(job), "-")
	switch job {
	case ImageBuildPublish:
		command = []string{"image", "publish", "--build"}
	case ImagePromote:
		var channel string
		name, channel = config.CutChannel(name)
		command = []string{"image", "publish", "--channel", channel}
	}
	if attempt > 1 {
		command = append(command, "--attempt", strconv.Itoa(attempt))
	}
	return request.Arguments(root, command, name)
}

// Command returns a job as a line for a shell.
func Command(root string, job Job, name string, attempt int) string {
	return "pipeline-gen " + shell.Join(Arguments(root, job, name, attempt)...)
}

func (l Launcher) launch(step Step, job Job, name string, attempt int) {
	if l.Plugin == "" {
		step["command"] = Command(l.Root, job, name, attempt)
		return
	}
	options := map[string]any{}
	maps.Copy(options, l.Options)
	options["job"], options["name"] = string(job), name
	delete(options, "attempt")
	if attempt > 1 {
		options["attempt"] = attempt
	}
	step["plugins"] = []any{map[string]any{l.Plugin: options}}
}
