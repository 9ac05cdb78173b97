package buildkite

import "testing"

func lookup(env map[string]string) func(string) string {
	return func(name string) string { return env[name] }
}

func TestAForkIsAnotherRepositoryHoweverItIsSpelled(t *testing.T) {
	for from, want := range map[string]bool{
		"https://github.com/acme/ops.git": false, "git://github.com/Acme/ops": false, "ssh://git@github.com:22/acme/ops.git/": false, "": false,
		"https://github.com/stranger/ops.git": true, "git@github.com:acme/ops-fork.git": true,
	} {
		env := ReadEnv(lookup(map[string]string{"BUILDKITE_REPO": "git@work-alias:acme/ops.git", "BUILDKITE_PULL_REQUEST": "7", "BUILDKITE_PULL_REQUEST_REPO": from}))
		if env.Fork != want || !env.PullRequest {
			t.Errorf("%q gave %+v", from, env)
		}
	}
}

func TestThePluginFindsItselfAmongOthers(t *testing.T) {
	for _, test := range []struct{ plugins, options, name, want string }{
		{`[{"a/role#v1":{"role":"x"}},{"a/tool#v2":{"root":"infra"}}]`, `{"root":"infra"}`, "", "a/tool#v2"},
		{`["a/secrets#v1",{"a/pipeline-gen-buildkite-plugin#v2":null},"a/cache#v3"]`, `{}`, "", "a/pipeline-gen-buildkite-plugin#v2"},
		{`["a/secrets#v1","a/our-copy-buildkite-plugin#v2"]`, ``, "OUR_COPY", "a/our-copy-buildkite-plugin#v2"},
		{`[{"a/role#v1":{"role":"x"}}]`, `{}`, "", ""},
	} {
		plugin, err := ReadPlugin(lookup(map[string]string{"BUILDKITE_PLUGINS": test.plugins, "BUILDKITE_PLUGIN_CONFIGURATION": test.options, "BUILDKITE_PLUGIN_NAME": test.name}))
		if plugin.Source != test.want || (err != nil) != (test.want == "") {
			t.Errorf("%s gave %q, %v", test.plugins, plugin.Source, err)
		}
	}
}
