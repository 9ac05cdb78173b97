package scan

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/scan/eval"
	"pipeline-gen/internal/scan/inputs"
)

// assignedName matches a variable as a command sets it, in NAME=value.
var assignedName = regexp.MustCompile(`[A-Z_]\w*=`)

// agent returns what an item's jobs may have in their environment: what this process has, what
// their steps set on either kind of build, and what `setup` may pass on.
func (p *Project) agent(settings config.Common, kind config.StepKind, dir string) inputs.Agent {
	steps := sync.OnceValue(func() (envs []map[string]any) {
		for _, build := range []config.StepKind{config.OnPreview, config.OnDeploy} {
			envs = append(envs, p.stepEnv(build, kind, settings))
		}
		return envs
	})
	passedOn := sync.OnceValue(func() []string {
		if len(settings.Setup) == 0 {
			return nil
		}
		text := inputs.NewList(p.tree, p.root).SetupText(settings.Setup, dir)
		if !strings.Contains(text, "PIPELINE_GEN_ENV") {
			return nil
		}
		return assignedName.FindAllString(text, -1)
	})
	return func(name string) (values []string) {
		if slices.Contains(passedOn(), name+"=") {
			values = append(values, eval.Wild)
		}
		if _, overridden := settings.Env[name]; overridden {
			return values
		}
		if value := p.Getenv(name); value != "" {
			values = append(values, p.fromCheckout(value))
		}
		for _, env := range steps() {
			if value := env[name]; value != nil {
				values = append(values, eval.FromJSON(value).Texts()...)
			}
		}
		return values
	}
}

func (p *Project) stepEnv(build, kind config.StepKind, settings config.Common) map[string]any {
	env, _ := config.StepAttributes(build, kind, p.config.Steps, settings.Steps)["env"].(map[string]any)
	return env
}

// fromCheckout marks an absolute path that leads into this checkout.
func (p *Project) fromCheckout(value string) string {
	if rest, inside := strings.CutPrefix(value, p.snapshot.Repo().Root()); inside && (rest == "" || rest[0] == '/') {
		return eval.Top + rest
	}
	return value
}
