package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/pipeline"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/request"
	"pipeline-gen/internal/shell"
)

// Commands writes what to run by hand, in order, as a shell script. root is the argument of -C.
func (e Explanation) Commands(w io.Writer, root string) {
	fmt.Fprintf(w, "# %s\n", Headline(e.decision))
	if e.decision.Kind == record.Drift {
		// One stack's drift must not leave the others unchecked.
		fmt.Fprintf(w, "export %s=%s\nstatus=0\n", request.ModeVariable, record.Drift)
		defer fmt.Fprintln(w, "exit $status")
	} else {
		fmt.Fprintln(w, "set -e")
	}
	for _, task := range e.decision.Tasks {
		for _, line := range e.commandsOf(task, root) {
			if frozen := e.frozenLaunchers(task); len(frozen) > 0 {
				line = request.OnlyVariable + "=" + shell.Join(strings.Join(frozen, ",")) + " " + line
			}
			if e.decision.Kind == record.Drift {
				line += " || status=$?"
			}
			fmt.Fprintln(w, line)
		}
	}
}

// frozenLaunchers names the stacks whose freeze a hotfix's promotion goes through.
func (e Explanation) frozenLaunchers(promotion record.Task) (names []string) {
	if promotion.Do != record.Promote || promotion.AfterHold {
		return nil
	}
	for _, task := range e.decision.Tasks {
		if task.BreaksFreeze() && slices.Contains(task.Sources(record.Channel), promotion.Name) {
			names = append(names, task.Name)
		}
	}
	return names
}

// narrowedTo names a stack of a narrowed build, and those of its images that the build publishes. It is empty for a
// stack that launches none.
func (e Explanation) narrowedTo(stack record.Task) []string {
	images := stack.Sources(record.Image)
	for _, channel := range stack.Sources(record.Channel) {
		image, _ := config.CutChannel(channel)
		images = append(images, image)
	}
	if !e.decision.Narrowed || len(images) == 0 {
		return nil
	}
	images = slices.DeleteFunc(images, func(name string) bool { return !e.decision.On(record.ImageItem(name)).Builds() })
	return append([]string{stack.Name}, slices.Compact(slices.Sorted(slices.Values(images)))...)
}

func (e Explanation) commandsOf(task record.Task, root string) []string {
	command := func(job pipeline.Job) string {
		if task.Refresh != "" && job != pipeline.ImageValidate {
			return request.RefreshVariable + "=" + shell.Join(task.Name) + " " + pipeline.Command(root, job, task.Name, 1)
		}
		return pipeline.Command(root, job, task.Name, 1)
	}
	switch {
	case !task.HasStep(), task.Do == record.Defer:
		return nil
	case task.AfterHold:
		return []string{"# " + oneLine(task.Name) + " comes after a frozen stack"}
	case task.Do == record.Publish:
		return []string{command(pipeline.ImageBuild), command(pipeline.ImagePublish)}
	case task.Do == record.Build:
		return []string{command(pipeline.ImageBuild)}
	case task.Do == record.Promote:
		return []string{command(pipeline.ImagePromote)}
	case task.Kind == record.Image:
		return []string{command(pipeline.ImageValidate)}
	case task.Applies():
		return request.ByHand(root, string(pipeline.Apply), task, e.narrowedTo(task)...)
	case task.Plans():
		return request.ByHand(root, string(pipeline.Plan), task)
	}
	return request.ByHand(root, string(pipeline.Validate), task)
}
