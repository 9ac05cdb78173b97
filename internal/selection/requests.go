package selection

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/pipeline"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/request"
)

// warnOfVariables reports whether a Rebuild has copied a request.
func (f *finder) warnOfVariables() (copied bool) {
	if f.inBuild() {
		f.facts.Warnings = append(f.facts.Warnings, request.Unknown(f.Environ)...)
	}
	var settings []string
	for _, variable := range []string{request.DestroyVariable, request.ReplaceVariable, request.UnprotectVariable, request.NewStateVariable, request.UnlockVariable} {
		if value := f.Getenv(variable); value != "" && f.Env.RebuiltFromID != "" {
			settings = append(settings, variable+"="+value)
		}
	}
	if len(settings) > 0 {
		f.facts.Warnings = slices.Insert(f.facts.Warnings, 0, notice.CopiedRequests.With(strings.Join(settings, " and "), f.Env.RebuiltFromNumber))
	}
	return len(settings) > 0
}

// refuseUnmet refuses a request that the build would silently drop.
func refuseUnmet(decision *record.Decision) error {
	for _, stack := range decision.Stacks {
		variable := ""
		switch {
		case stack.Destroy:
			variable = request.DestroyVariable
		case len(stack.Replace) > 0:
			variable = request.ReplaceVariable
		case stack.UnlockID != "":
			variable = request.UnlockVariable
		default:
			continue
		}
		if !stack.IsPlanned() {
			return fmt.Errorf("%s names %s, which builds only validate: %s.\nIn a terminal, run `%s`",
				variable, stack.Name, stack.ValidateOnly, strings.Join(pipeline.ByHand("", pipeline.Apply, stack), " && "))
		}
		if stack.Frozen != "" && variable != request.UnlockVariable {
			return fmt.Errorf("%s names %s, which is frozen: %s.\nTo go through the freeze, also set %s=%[2]s", variable, stack.Name, stack.Frozen, request.OnlyVariable)
		}
	}
	return nil
}

// checksStale reports whether the build asks only for stale images. A Rebuild of one brings back what its original had.
func (f *finder) checksStale() bool { return f.facts.Requests.OnlyStale && f.Env.RebuiltFromID == "" }

func (f *finder) askStale(ctx context.Context) error {
	if !f.facts.Requests.Stale || f.Env.RebuiltFromID != "" || f.facts.Kind == record.Drift {
		return nil
	}
	f.facts.Stale = map[string]notice.Reason{}
	for _, name := range f.facts.Graph.ImageNames() {
		why, warnings, err := f.Staleness(ctx, name)
		if err != nil {
			return fmt.Errorf("cannot tell whether image %s is stale: %w.\nNothing was selected", name, err)
		}
		if f.facts.Warnings = append(f.facts.Warnings, warnings...); !why.IsZero() {
			f.facts.Stale[name] = why
		}
	}
	return nil
}
