package config

import (
	"maps"
	"slices"
	"strconv"

	"github.com/agext/levenshtein"
	"gopkg.in/yaml.v3"
)

var (
	// blockOnly and sharedWithBlock are the attributes that a block step accepts and a project may set.
	blockOnly       = []string{"allowed_teams", "blocked_state", "fields", "prompt"}
	sharedWithBlock = []string{"depends_on", "label", "name"}
)

// refusals lists the attributes that would break a guarantee of the generated pipeline.
var refusals = []struct {
	attributes []string
	why        string
}{
	{[]string{"key", "id", "identifier"}, "generated steps depend on each other by their own keys"},
	{[]string{"command", "commands"}, "it would replace the job. Run your own commands with `setup` or `checks`"},
	{[]string{"block", "input", "wait", "trigger", "group", "type"}, "it would change what kind of step this is"},
	{[]string{"concurrency", "concurrency_group", "concurrency_method"},
		"the generated groups keep two jobs off one state or image. Limit jobs with `max_parallel`"},
	{[]string{"if", "if_changed", "branches", "skip"},
		"Buildkite runs what depends on a skipped step, so an approval could be bypassed. Use `ignore` or `manual`"},
	{[]string{"parallelism", "matrix"}, "the job must run once. Declare variants with `each`"},
	{[]string{"allow_dependency_failure"}, "the step would run after a failed image, plan or apply"},
	{[]string{string(OnPreview), string(OnDeploy)}, "the kind of build comes first, as in `steps: {preview: {all: …}}`"},
	{[]string{"soft_fail"}, "later steps would run after a failure. Only `validate` may fail softly"},
}

// MergeSteps returns the attributes of one kind of step, later layers winning.
// Maps merge, lists replace, and null removes an attribute. A step takes from
// `all` only what suits it, so an apply never inherits an automatic retry.
// The result is never nil, and shares nothing with the layers.
func MergeSteps(kind StepKind, layers ...Steps) map[string]any {
	result := values{}
	for _, layer := range layers {
		for name, value := range layer[StepAll] {
			if suits(kind, name) {
				result[name] = merge(result[name], value)
			}
		}
		for name, value := range layer[StepPlan] {
			if kind == StepDrift {
				result[name] = merge(result[name], value)
			}
		}
		for name, value := range layer[kind] {
			result[name] = merge(result[name], value)
		}
	}
	result = copied(result).(values)
	if retry, ok := result["retry"].(values); ok && kind == StepApply {
		delete(retry, "automatic")
		if len(retry) == 0 {
			delete(result, "retry")
		}
	}
	if kind == StepApply || kind == StepPublish {
		// The attribute is dropped, because another job's failure must not stop an apply or a publish halfway.
		delete(result, "cancel_on_build_failing")
	}
	maps.DeleteFunc(result, func(_ string, value any) bool { return value == nil })
	return result
}

// StepAttributes is MergeSteps for one kind of build. Each layer's part for that build lies over the rest of it.
func StepAttributes(build, kind StepKind, layers ...Steps) map[string]any {
	var all []Steps
	for _, layer := range layers {
		all = append(all, layer, layer.For(build))
	}
	return MergeSteps(kind, all...)
}

func suits(kind StepKind, attribute string) bool {
	return slices.Contains(sharedWithBlock, attribute) || slices.Contains(blockOnly, attribute) == (kind == StepApprove)
}

func stepsShape(kinds []StepKind) object {
	result := object{}
	for _, kind := range kinds {
		result[string(kind)] = attributes(kind)
	}
	return result.with(object{string(OnPreview): result, string(OnDeploy): result})
}

// attributes are Buildkite's, for one kind of step. Unknown ones pass through.
type attributes StepKind

func (a attributes) read(r *reader, where string, n *node) any {
	result := values{}
	for _, p := range r.mapping(where, n) {
		if why := refusal(StepKind(a), p.key); why != "" {
			r.fail(p.line, where, "%q cannot be set: %s", p.key, why)
		}
		if meant := misspelled(p.key); meant != "" {
			r.fail(p.line, where, "Buildkite has no attribute %q. Did you mean %q?", p.key, meant)
		}
		result[p.key] = jsonLike(p.value, attributeNumber)
		switch {
		case p.key == "plugins" && !p.value.isNull():
			result[p.key] = pluginList(p.value)
		case p.key == "retry":
			a.checkRetry(r, where, p.value)
		}
	}
	return result
}

func (a attributes) checkRetry(r *reader, where string, retry *node) {
	for _, p := range r.mapping(within(where, "retry"), retry) {
		value := jsonLike(p.value, attributeNumber)
		if StepKind(a) == StepApply && p.key == "automatic" && value != nil && value != false {
			r.fail(p.line, where, `"retry.automatic" cannot be set: an apply that was cut short may have changed resources, so a person must look first`)
		}
	}
}

// misspelled returns the known attribute that name is probably a typo of. Typos are refused because
// one in allowed_teams would leave a block step open to everyone.
func misspelled(name string) string {
	known := slices.Concat(blockOnly, []string{
		"agents", "artifact_paths", "depends_on", "plugins", "priority", "secrets", "soft_fail", "timeout_in_minutes",
	})
	for _, attribute := range known {
		if distance := levenshtein.Distance(name, attribute, nil); distance > 0 && distance <= 1+len(attribute)/10 {
			return attribute
		}
	}
	return ""
}

func refusal(kind StepKind, attribute string) string {
	if kind == StepValidate && attribute == "soft_fail" {
		return ""
	}
	for _, refused := range refusals {
		if slices.Contains(refused.attributes, attribute) {
			return refused.why
		}
	}
	// Buildkite documents `submit`, though its schema lacks it.
	switch {
	case kind == StepAll || suits(kind, attribute) || kind == StepApprove && attribute == "submit":
		return ""
	case kind == StepApprove:
		return "Buildkite's block steps have no such attribute. Put it on `plan` or `apply`"
	}
	return "only a block step has it. Put it under `approve`"
}

// pluginList turns the mapping form of `plugins` into a list, since their order matters.
func pluginList(n *node) []any {
	plugins := []any{}
	if n.kind == yaml.MappingNode {
		for _, p := range n.pairs {
			plugins = append(plugins, values{p.key: jsonLike(p.value, attributeNumber)})
		}
		return plugins
	}
	for _, item := range asList(n) {
		plugins = append(plugins, jsonLike(item, attributeNumber))
	}
	return plugins
}

// attributeNumber keeps as text what would not be printed back the same, such as the version 1.10.
func attributeNumber(text string) any {
	if whole, err := strconv.Atoi(text); err == nil && strconv.Itoa(whole) == text {
		return whole
	}
	if fraction, err := strconv.ParseFloat(text, 64); err == nil && strconv.FormatFloat(fraction, 'g', -1, 64) == text {
		return fraction
	}
	return text
}
