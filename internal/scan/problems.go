package scan

import (
	"slices"
	"strings"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/notice"
)

// supplies reports whether an item's settings, its steps or this process set any of the variables.
func (p *Project) supplies(settings config.Common, kind config.StepKind, names ...string) bool {
	stepEnv := p.stepEnv(config.OnDeploy, kind, settings)
	return slices.ContainsFunc(names, func(name string) bool {
		return settings.Env[name] != "" || stepEnv[name] != nil || p.Getenv(name) != ""
	})
}

func isSetByUs(variable string) bool {
	return variable == "pipeline_gen_commit" || variable == "pipeline_gen_build"
}

func (p *Project) unsetVariables(settings config.Common, kind config.StepKind, prefix string, unset []string) []notice.Warning {
	unset = slices.DeleteFunc(slices.Clone(unset), func(name string) bool {
		return isSetByUs(name) || p.supplies(settings, kind, prefix+name)
	})
	switch len(unset) {
	case 0:
		return nil
	case 1:
		return []notice.Warning{notice.VariablesUnset.With("the variable "+unset[0], prefix, unset[0])}
	}
	return []notice.Warning{notice.VariablesUnset.With("the variables "+listed(unset), prefix, "name")}
}

// stackProblems is empty for a stack whose runs are left to HCP Terraform, which keeps its own variables.
func (p *Project) stackProblems(s *stack) (problems []notice.Warning) {
	code, settings := s.code, s.Settings
	if s.ValidateOnly.Kind == notice.CloudBlock {
		return nil
	}
	var missing []string
	for _, value := range code.Backend.Missing {
		if !p.supplies(settings.Common, config.StepPlan, value.Env...) && !p.supplies(settings.Common, config.StepPlan, "TF_CLI_ARGS_init") {
			missing = append(missing, "`"+value.Name+"`")
		}
	}
	if missing != nil {
		problems = append(problems, notice.BackendIncomplete.With(code.Backend.Kind, strings.Join(missing, ", ")))
	}
	if code.Backend.InCheckout && !settings.Manual && !settings.EphemeralState {
		problems = append(problems, notice.LocalState.With())
	}
	if code.Workspaces != "" && settings.Workspace == "" && !p.supplies(settings.Common, config.StepPlan, "TF_WORKSPACE") {
		problems = append(problems, notice.NoWorkspace.With(code.Workspaces))
	}
	if code.Tofu != "" && settings.Binary == "terraform" {
		problems = append(problems, notice.NeedsTofu.With(code.Tofu))
	}
	return append(problems, p.unsetVariables(settings.Common, config.StepPlan, "TF_VAR_", code.Unset)...)
}

func (p *Project) imageProblems(i *image) []notice.Warning {
	problems := p.unsetVariables(i.Settings.Common, config.StepImage, "PKR_VAR_", i.code.Unset)
	if unset := slices.DeleteFunc(slices.Clone(i.code.Unset), isSetByUs); i.LegacyJSON && len(unset) > 0 {
		// A JSON template does not read PKR_VAR_ variables.
		problems = []notice.Warning{notice.JSONVariablesUnset.With(listed(unset))}
	}
	for _, empty := range i.code.Empty {
		if !p.supplies(i.Settings.Common, config.StepImage, empty.Env...) {
			problems = append(problems, notice.ArgumentEmpty.With("`"+empty.Name+"`", empty.Source))
		}
	}
	return problems
}
