package report

import (
	"fmt"
	"io"

	"pipeline-gen/internal/pipeline"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/request"
	"pipeline-gen/internal/shell"
)

// Commands writes what to run by hand, in order, as a shell script. root is the argument of -C.
func (e Explanation) Commands(w io.Writer, root string) {
	fmt.Fprintf(w, "# %s\nset -e\n", Headline(e.decision))
	for _, task := range e.decision.Tasks {
		for _, line := range commandsOf(task, root) {
			fmt.Fprintln(w, line)
		}
	}
}

func commandsOf(task record.Task, root string) []string {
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
		return request.ByHand(root, string(pipeline.Apply), task)
	case task.Plans():
		return request.ByHand(root, string(pipeline.Plan), task)
	}
	return request.ByHand(root, string(pipeline.Validate), task)
}
