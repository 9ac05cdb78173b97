package config

import (
	"slices"

	"pipeline-gen/internal/notice"
)

// Image returns the settings of the named image, whether or not the file mentions it.
func (c *Config) Image(name string) Image {
	settings := c.images.resolve(name)
	image := Image{
		Common:   commonOf(settings),
		Template: get(settings, "template", ""),
		Workdir:  get(settings, "workdir", ""),
		Regions:  get[[]string](settings, "regions", nil),
		Preview:  Preview(get(settings, "preview", "")),
	}
	if parent, ok := settings["parent"].(Parent); ok {
		image.Parent = &parent
	}
	return image
}

// Stack returns the settings of the named stack, whether or not the file mentions it.
func (c *Config) Stack(name string) Stack {
	settings := c.stacks.resolve(name)
	return Stack{
		Common:         commonOf(settings),
		Dir:            get(settings, "dir", ""),
		Binary:         get(settings, "binary", "terraform"),
		Workspace:      get(settings, "workspace", ""),
		BackendConfig:  get[[]string](settings, "backend_config", nil),
		ImageVars:      mapOf[ImageRef](settings, "image_vars"),
		Needs:          get[[]string](settings, "needs", nil),
		After:          get[[]string](settings, "after", nil),
		ApplyStep:      ApplyStep(get(settings, "apply_step", string(ApplyOnChange))),
		Approval:       Approval(get(settings, "approval", string(ApprovalAlways))),
		PlanDetail:     PlanDetail(get(settings, "plan_detail", string(DetailFull))),
		Protect:        get[[]string](settings, "protect", nil),
		LockTimeout:    get(settings, "lock_timeout", "5m"),
		Manual:         get(settings, "manual", false),
		EphemeralState: get(settings, "ephemeral_state", false),
		Converge:       get(settings, "converge", false),
	}
}

func commonOf(settings values) Common {
	checks := get[values](settings, "checks", nil)
	return Common{
		Inputs:   get[[]string](settings, "inputs", nil),
		Vars:     mapOf[any](settings, "vars"),
		VarFiles: get[[]string](settings, "var_files", nil),
		Env:      mapOf[string](settings, "env"),
		Setup:    get[[]string](settings, "setup", nil),
		Checks: Checks{
			Lint:   get[[]string](checks, "lint", nil),
			Policy: get[[]string](checks, "policy", nil),
			Verify: get[[]string](checks, "verify", nil),
		},
		Steps: stepsOf(settings),
	}
}

// DeclaredImages returns the names of the entries that set `template`, sorted.
func (c *Config) DeclaredImages() []string { return slices.Clone(c.images.declared) }

// DeclaredStacks returns the names of the entries that set `dir`, sorted.
func (c *Config) DeclaredStacks() []string { return slices.Clone(c.stacks.declared) }

// Unmatched returns a warning for each entry that applies to none of the project's images or stacks.
func (c *Config) Unmatched(imageNames, stackNames []string) []notice.Warning {
	return append(
		c.images.unmatched(c.File, "image", "template", imageNames),
		c.stacks.unmatched(c.File, "stack", "dir", stackNames)...)
}
