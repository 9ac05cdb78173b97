package terraform

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-exec/tfexec"

	"pipeline-gen/internal/terraform/launcher"
)

// leftToLibrary are the variables that the library sets or drops as it should.
var leftToLibrary = []string{"TF_APPEND_USER_AGENT", "TF_IN_AUTOMATION", "TF_WORKSPACE"}

// launchEnv returns an environment that the library accepts. From it the launcher makes the tool's, with the call's
// own variables laid over that.
func (c *CLI) launchEnv(ctx context.Context, what call) map[string]string {
	env := maps.Clone(c.env)
	maps.DeleteFunc(env, func(name, _ string) bool { return slices.Contains(leftToLibrary, name) })
	maps.Copy(env, what.env)
	for _, name := range tfexec.ProhibitedEnv(env) {
		env[launcher.CarriedPrefix+name] = env[name]
		delete(env, name)
	}
	launcher.Prepare(env, c.path, strings.Fields(what.command), c.varFlags(ctx, what.command))
	return env
}
