package config

import "testing"

// layout is a Repository whose every directory holds a stack.
type layout struct{ dirs, files []string }

func (l layout) IsDir(name string) bool                             { return len(matching(EscapeGlob(name), l.dirs)) > 0 }
func (l layout) Files(glob string) []string                         { return matching(glob, l.files) }
func (l layout) StackDirs(glob string, _ []string, _ bool) []string { return matching(glob, l.dirs) }

func TestADeletedStackHasTheSettingsThatItWouldHaveHad(t *testing.T) {
	for _, c := range []struct {
		stacks, name, dir string
		before, after     layout
	}{
		{
			`"{dir}": {dir: "envs/{env}/*", each: {env: {files: "config/{env}.tfvars"}}, frozen: "{env} {name}"}`, "envs/prod/db", "envs/prod/db",
			layout{[]string{"envs/prod/db", "envs/prod/web"}, []string{"config/prod.tfvars"}}, layout{[]string{"envs/prod/web"}, []string{"config/prod.tfvars"}},
		},
		{
			`"app-{env}": {dir: app, each: {env: {files: "app/{env}.tfvars"}}}
  "app-db-{env}": {dir: db, each: {env: {files: "db/{env}.tfvars"}}, frozen: "{env}"}`, "app-db-prod", "db",
			layout{nil, []string{"app/prod.tfvars", "db/prod.tfvars"}}, layout{nil, []string{"app/prod.tfvars"}},
		},
		{
			`"app-{env}-{region}": {dir: app, each: {env: {files: "envs/{env}.tfvars"}, region: {files: "regions/{region}.tfvars"}}, frozen: "{region}"}
  app-prod-eu-west-1: {protect: [a.b]}`, "app-prod-eu-west-1", "app",
			layout{nil, []string{"envs/prod.tfvars", "regions/eu-west-1.tfvars"}}, layout{nil, []string{"envs/prod.tfvars"}},
		},
		{
			`"stacks/*": {frozen: year end}
  "stacks/{s}": {each: {s: {files: "stacks/{s}/dev.tfvars"}}, frozen: false}`, "stacks/prod", "stacks/prod",
			layout{nil, []string{"stacks/dev/dev.tfvars"}}, layout{nil, []string{"stacks/dev/dev.tfvars"}},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			in := func(repo layout) *Config {
				parsed, err := Parse(DefaultFile, []byte("stacks:\n  "+c.stacks), repo)
				if err != nil {
					t.Fatal(err)
				}
				return parsed
			}
			before := in(c.before)
			expect(t, "frozen", before.Stack(c.name).Frozen != "", true)
			expect(t, "settings", in(c.after).Former(c.name, c.dir, before.FoundBy(c.name)), before.Stack(c.name))
		})
	}
}
