package config

import (
	"fmt"
	"strings"
	"testing"
)

// mistakes are bad files. The schema must reject those marked too.
var mistakes = []struct {
	text, want string
	inSchema   bool
}{
	{"projcet: ops", `:1: unknown key "projcet". Did you mean "project"?`, true},
	{"stacks:\n  web:\n    var-files: a", `:3: stacks.web: unknown key "var-files". Did you mean "var_files"?`, true},
	{"stacks: {web: {zzzzzzzz: 1}}", "Use one of: after, agent_env, apply_step,", true},
	{"binary: tofu", "It belongs directly under a name in `stacks`", true},
	{"stacks: {web: {max_parallel: 1}}", "It belongs at the top of the file", true},
	{"stacks: {web: {x-note: 1}}", `unknown key "x-note"`, true},
	{"images: {web: {checks: {policy: a}}}", `unknown key "policy"`, true},
	{"images: {web: {steps: {plan: {}}}}", `unknown key "plan"`, true},
	{"- a", "expected `key: value` lines, found a list", true},
	{"stacks: [a]", "stacks: expected `key: value` lines", true},
	{"project: [a]", "expected a single value, found a list", true},
	{`project: ""`, "the value is empty", true},
	{"max_parallel: -1", "Use a whole number", true},
	{"max_parallel: 1.5", "Use a whole number", true},
	{"plan_encryption: maybe", "Use one of: required, off", true},
	{"min_free_space: 500", "Use a size such as", true},
	{"images: {web: {only: 'a,b'}}", "one for each item", false},
	{"stacks: {web: {agent_env: TF_VAR_a=b}}", "use only a variable's name", false},
	{"images: {web: {role: images}}", "Write the role's ARN", false},
	{"images: {web: {max_age: 30}}", "write an age such as 30d", false},
	{"images: {web: {channels: {'a b': {}}}}", "cannot name a channel", false},
	{"images: {web: {channels: {a: {afer: b}}}}", `Did you mean "after"`, true},
	{"images: {web: {parent: {image: a, variable: b, channel: c}}}", `unknown key "channel"`, true},
	{"stacks: {web: {approval: sometimes}}", "Use one of: always, destructive", true},
	{"stacks: {web: {manual: 1}}", "Use true or false", true},
	{"stacks: {web: {lock_timeout: 300}}", "Use a duration", true},
	{"stacks:\n  web:\n    workspace: {env}", "Put quotes around text", true},
	{"stacks:\n  web:\n    setup:\n      - echo a: b", "Put quotes around text", true},
	{"stacks: {web: {env: {A: [1]}}}", "stacks.web.env.A: expected a single value", true},
	{"stacks: {web: {image_vars: {a: {region: us-east-1}}}}", `"image" is missing`, true},
	{"images: {web: {parent: base}}", "{image: base, variable: source_ami}", true},
	{"images: {web: {parent: {image: base}}}", `"variable" is missing`, true},
	{"images: {web: {regions: us-east-1a}}", "Use an AWS region", true},
	{"steps: {all: {soft_fail: true}}", "Only `validate` may fail softly", true},
	{"steps: {approve: {if: build.tag != null}}", "an approval could be bypassed", true},
	{"steps: {apply: {retry: {automatic: true}}}", `"retry.automatic" cannot be set`, true},
	{"stacks: {web: {steps: {apply: {retry: {automatic: [{limit: 1}]}}}}}", `"retry.automatic" cannot be set`, true},
	{"steps: {all: {retry: true}}", "steps.all.retry: expected `key: value` lines", false},
	{"deploy_branch: release/*", "Name exactly one", false},
	{"project: a\nproject: b", `:2: "project" is already set on line 1`, false},
	{"stacks:\n  a: {}\n  ./a/: {}", `:3: stacks: "a" is already named on line 2`, false},
	{"project: a\n---\nproject: b", "a second YAML document", false},
	{"stacks:\n\tweb: {}", "Indent with spaces", false},
	{"```yaml\nproject: ops\n```", "Remove the ``` lines", false},
	{"ignore: a\nproject:\u00a0ops\nmax_parallel: 1", "Line 2 has a no-break space", false},
	{"stacks:\n  **: {}", "put quotes around text that starts with", false},
	{"stacks:\n  web:\n    inputs:\n      - !docs/**", `Put it in quotes: "!docs/**"`, false},
	{"stacks: {web: {<<: a}}", "`<<` takes a mapping", false},
	{"project: ops\n# caf\xe9", ":2: this line is neither UTF-8 nor UTF-16", false},
	{"a\x00:\x00\n\x00", ":1: this line is neither UTF-8 nor UTF-16 with a byte order mark. Save the file as UTF-8", false},
	{"stacks: {web: {dir: /srv/web}}", "is absolute", false},
	{`stacks: {web: {dir: 'C:\web'}}`, "is absolute", false},
	{`stacks: {web: {dir: "stacks\network"}}`, "write / instead", false},
	{"stacks: {web: {inputs: 'a/[b'}}", "not a valid glob", false},
	{"ignore: '!a'", "only `inputs` takes exclusions", false},
	{"stacks: {web: {env: {A=b: c}}}", "cannot name a variable", false},
	{"stacks: {'web-*': {dir: a}}", `a glob cannot set "dir"`, false},
	{"stacks: {'web-{env}': {dir: a}}", "give each placeholder its values with `each`", false},
	{"stacks: {web: {dir: a, each: {env: [a, b]}}}", `Put {env} in this one: "web-{env}"`, false},
	{"stacks: {'w{env}': {dir: a, each: {env: [a, a]}}}", `"wa" is already named`, false},
	{"stacks: {'w{env}': {dir: a, each: {env: []}}}", `"env" has no values`, false},
	{"stacks:\n  'w{e}': {dir: a, each: {e: [a]}}\n  '{e}a': {dir: b, each: {e: [w]}}", `"wa" is already declared on line 2`, false},
}

func TestMistakes(t *testing.T) {
	for _, mistake := range mistakes {
		_, err := load(mistake.text)
		if err == nil || !strings.HasPrefix(err.Error(), DefaultFile) || !strings.Contains(err.Error(), mistake.want) {
			t.Errorf("%s\ngave  %v\nwant  %s", mistake.text, err, mistake.want)
		}
	}
}

func TestAllMistakesComeAtOnceAndOnce(t *testing.T) {
	_, err := load(`max_parallels: 2
stacks:
  "web-{env}":
    each: {env: [a, b, c]}
    manual: perhaps
steps:
  plan: {key: mine}
`)
	expect(t, "error", fmt.Sprint(err), `.buildkite/pipeline-gen.yml:1: unknown key "max_parallels". Did you mean "max_parallel"?
.buildkite/pipeline-gen.yml:5: stacks.web-{env}.manual: found "perhaps". Use true or false
.buildkite/pipeline-gen.yml:7: steps.plan: "key" cannot be set: generated steps depend on each other by their own keys`)
}

func numbers(n int) string {
	var list strings.Builder
	for i := range n {
		fmt.Fprintf(&list, "%d,", i)
	}
	return "[" + list.String() + "]"
}

func TestLimits(t *testing.T) {
	aliases := "x-0: &a0 [lol]\n"
	for level := 1; level < 12; level++ {
		aliases += fmt.Sprintf("x-%d: &a%[1]d [%s]\n", level, strings.Repeat(fmt.Sprintf("*a%d,", level-1), 9))
	}
	var placeholders strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&placeholders, "p%d: a,", i)
	}
	for name, test := range map[string]struct{ text, want string }{
		"file size":         {strings.Repeat("#", maxFileSize+1), "larger than 1 MiB"},
		"aliases":           {aliases, "expand the file to more than 64 MiB"},
		"alias cycle":       {"x-a: &a [*a]", "inside its own anchor"},
		"nesting":           {"x-a: " + strings.Repeat("[", 1000) + strings.Repeat("]", 1000), "nest more than 50 deep"},
		"each":              {fmt.Sprintf("stacks: {'{a}-{b}-{c}': {each: {a: %s, b: %[1]s, c: %[1]s}}}", numbers(1000)), "more than 10000 names"},
		"each, large body":  {fmt.Sprintf("stacks: {'s{a}': {each: {a: %s}, setup: %[1]s}}", numbers(5000)), "expand the file to more than 64 MiB"},
		"many placeholders": {"stacks: {a: {each: {" + placeholders.String() + "}}}", "more than 10 placeholders"},
	} {
		if _, err := load(test.text); err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %.500v, want only %q", name, err, test.want)
		}
	}
}
