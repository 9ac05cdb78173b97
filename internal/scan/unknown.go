package scan

import (
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/scan/files"
	"pipeline-gen/internal/scan/inputs"
)

// unknownPath returns the reason why every change selects an item whose code names a file that cannot be told.
func (p *Project) unknownPath(list *inputs.List, declared []string) []notice.Reason {
	if hasDeclaredInputs(declared) {
		return nil
	}
	if len(list.Unknown) > 0 {
		site := list.Unknown[0]
		return []notice.Reason{notice.MayBeAnyFile.With(site.Why, p.at(site.File, site.Line))}
	}
	for _, problem := range list.Broken {
		// An encrypted var file makes its variables unknown, which shows above if a path needs one.
		if problem.Encrypted && !files.IsVariables(problem.File) && !p.isIgnored(problem.File) {
			return []notice.Reason{notice.MayBeInUnseenCode.With(p.relative(problem.File))}
		}
	}
	return nil
}
