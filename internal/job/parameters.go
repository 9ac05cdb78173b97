package job

import (
	"slices"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/record"
)

// bringsParameter reports whether an SSM parameter is that of an image which this change selects for the stack.
func (j *running) bringsParameter(task record.Task, name string) bool {
	return slices.ContainsFunc(task.Sources(record.Image), func(image string) bool {
		for _, declared := range j.Project.Config().Image(image).Parameters() {
			if config.ParameterPath(declared) == config.ParameterPath(name) {
				return j.Decision.On(record.ImageItem(image)).Do != record.Leave
			}
		}
		return false
	})
}
