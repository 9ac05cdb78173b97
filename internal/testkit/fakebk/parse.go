package fakebk

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// Parse reads a YAML or JSON pipeline. It interpolates nothing.
func Parse(pipeline []byte) ([]Step, error) {
	unmarshal := yaml.Unmarshal
	if json.Valid(pipeline) {
		unmarshal = json.Unmarshal
	}
	var document map[string]any
	if err := unmarshal(pipeline, &document); err != nil {
		return nil, err
	}
	if _, isList := document["steps"].([]any); !isList {
		return nil, errors.New("the pipeline has no list of `steps`")
	}
	return parseSteps(document["steps"], textMap(document["env"]))
}

func parseSteps(entries any, env map[string]string) ([]Step, error) {
	var steps []Step
	for _, entry := range list(entries) {
		attributes, isObject := entry.(map[string]any)
		if !isObject {
			attributes = map[string]any{text(entry): nil}
		}
		step, err := parseStep(attributes, env)
		if err != nil {
			return nil, err
		}
		steps = append(steps, step)
	}
	return steps, nil
}

func parseStep(a map[string]any, env map[string]string) (step Step, err error) {
	has := func(name string) bool { _, ok := a[name]; return ok }
	for _, name := range []string{"if", "branches", "matrix", "parallelism", "trigger"} {
		if has(name) {
			return step, fmt.Errorf("the test Buildkite does not model `%s`", name)
		}
	}
	step = Step{
		Key:                    text(a["key"]),
		Label:                  cmp.Or(text(a["label"]), text(a["block"]), text(a["input"]), text(a["group"])),
		Prompt:                 text(a["prompt"]),
		AllowDependencyFailure: isTrue(a["allow_dependency_failure"]) || isTrue(a["continue_on_failure"]),
		Skip:                   text(a["skip"]) != "" && text(a["skip"]) != "false",
		Attributes:             a,
	}
	if has("depends_on") {
		step.DependsOn = parseDependencies(a["depends_on"])
	}
	switch {
	case has("group"):
		step.Kind = Group
		step.Steps, err = parseSteps(a["steps"], env)
	case has("wait"):
		step.Kind = Wait
	case has("block"):
		step.Kind, step.Fields, step.BlockedState = Block, parseFields(a["fields"]), text(a["blocked_state"])
	case has("input"):
		step.Kind, step.Fields = Input, parseFields(a["fields"])
	case has("command") || has("commands") || has("plugins"):
		parseCommand(&step, a, env)
	default:
		err = fmt.Errorf("could not tell the type of step %v", a)
	}
	step.ConcurrencyGroup, step.Concurrency = text(a["concurrency_group"]), number(a["concurrency"])
	step.Eager = a["concurrency_method"] == "eager"
	return step, err
}

func parseCommand(step *Step, a map[string]any, env map[string]string) {
	var lines []string
	for _, line := range append(list(a["command"]), list(a["commands"])...) {
		lines = append(lines, text(line))
	}
	step.Command, step.Plugins = strings.Join(lines, "\n"), list(a["plugins"])
	step.Env = maps.Clone(env)
	maps.Copy(step.Env, textMap(a["env"]))

	step.SoftFail.Any = isTrue(a["soft_fail"])
	for _, rule := range list(a["soft_fail"]) {
		step.SoftFail.add(object(rule)["exit_status"])
	}

	retry := object(a["retry"])
	manual := object(retry["manual"])
	step.NoManualRetry = text(retry["manual"]) == "false" || text(manual["allowed"]) == "false"
	step.RetryWhenPassed = isTrue(manual["permit_on_passed"])
	for _, entry := range list(retry["automatic"]) {
		attributes := object(entry)
		// No job of the model ends by a signal, so a rule for one never matches.
		reason := cmp.Or(text(attributes["signal_reason"]), "*")
		if text(entry) == "false" || reason != "*" && reason != "none" {
			continue
		}
		rule := RetryRule{Limit: number(cmp.Or(text(attributes["limit"]), "2"))}
		rule.Statuses.Any = attributes["exit_status"] == nil
		rule.Statuses.add(attributes["exit_status"])
		step.AutomaticRetries = append(step.AutomaticRetries, rule)
	}
}

func (s *Statuses) add(statuses any) {
	for _, status := range list(statuses) {
		if status == "*" {
			s.Any = true
		} else {
			s.List = append(s.List, number(status))
		}
	}
}

func parseDependencies(entries any) []Dependency {
	dependencies := []Dependency{}
	for _, entry := range list(entries) {
		if attributes := object(entry); attributes != nil {
			dependencies = append(dependencies, Dependency{text(attributes["step"]), isTrue(attributes["allow_failure"])})
		} else {
			dependencies = append(dependencies, Dependency{Key: text(entry)})
		}
	}
	return dependencies
}

func parseFields(entries any) []Field {
	var fields []Field
	for _, entry := range list(entries) {
		a := object(entry)
		field := Field{Key: text(a["key"]), Default: text(a["default"]), Optional: text(a["required"]) == "false"}
		for _, option := range list(a["options"]) {
			field.Options = append(field.Options, text(object(option)["value"]))
		}
		fields = append(fields, field)
	}
	return fields
}

// list reads one value as a list of one, as Buildkite does nearly everywhere.
func list(value any) []any {
	if values, isList := value.([]any); isList || value == nil {
		return values
	}
	return []any{value}
}

func object(value any) map[string]any {
	attributes, _ := value.(map[string]any)
	return attributes
}

func text(value any) string {
	if s, isString := value.(string); isString || value == nil {
		return s
	}
	return fmt.Sprint(value)
}

func textMap(value any) map[string]string {
	texts := map[string]string{}
	for name, element := range object(value) {
		texts[name] = text(element)
	}
	return texts
}

func number(value any) int {
	n, _ := strconv.Atoi(text(value))
	return n
}

func isTrue(value any) bool { return value == true || value == "true" }
