package tfplan

import (
	"reflect"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"
)

func object(value any) map[string]any {
	fields, _ := value.(map[string]any)
	return fields
}

func eachString(value any, visit func(string)) {
	switch value := value.(type) {
	case string:
		visit(value)
	case []any:
		for _, element := range value {
			eachString(element, visit)
		}
	case map[string]any:
		for _, field := range value {
			eachString(field, visit)
		}
	}
}

func holdsString(value any, wanted string) (found bool) {
	eachString(value, func(text string) { found = found || text == wanted })
	return found
}

// isEmpty covers the spellings of "nothing" between which providers waver.
func isEmpty(value any) bool {
	switch value := value.(type) {
	case []any:
		return len(value) == 0
	case map[string]any:
		return len(value) == 0
	}
	return value == nil || value == ""
}

func same(a, b any) bool { return isEmpty(a) && isEmpty(b) || reflect.DeepEqual(a, b) }

// isUnknown reads a part of after_unknown, where true marks what only apply will tell.
func isUnknown(marks any) bool {
	switch marks := marks.(type) {
	case []any:
		return slices.ContainsFunc(marks, isUnknown)
	case map[string]any:
		for _, mark := range marks {
			if isUnknown(mark) {
				return true
			}
		}
	}
	return marks == true
}

// changedAttributes names the top-level attributes that are known to differ.
func changedAttributes(change *tfjson.Change) (names []string) {
	before, after, unknown := object(change.Before), object(change.After), object(change.AfterUnknown)
	for _, side := range []map[string]any{before, after} {
		for name := range side {
			if !isUnknown(unknown[name]) && !same(before[name], after[name]) {
				names = append(names, name)
			}
		}
	}
	return unique(names)
}

// unknownAttributes names the top-level attributes that are not wholly known until apply.
func unknownAttributes(change *tfjson.Change) (names []string) {
	for name, marks := range object(change.AfterUnknown) {
		if isUnknown(marks) {
			names = append(names, name)
		}
	}
	return unique(names)
}

// mayChange reports whether any of the attributes differs, or will be known only at apply.
func mayChange(change *tfjson.Change, attributes ...string) bool {
	return slices.ContainsFunc(attributes, func(name string) bool {
		return isUnknown(object(change.AfterUnknown)[name]) || !same(object(change.Before)[name], object(change.After)[name])
	})
}

// forcedBy names the top-level attributes that force a replacement.
func forcedBy(change *tfjson.Change) (names []string) {
	for _, path := range change.ReplacePaths {
		if steps, _ := path.([]any); len(steps) > 0 {
			if name, ok := steps[0].(string); ok {
				names = append(names, name)
			}
		}
	}
	return unique(names)
}

func priorResources(shown *tfjson.Plan) (resources []*tfjson.StateResource) {
	if shown.PriorState == nil || shown.PriorState.Values == nil || shown.PriorState.Values.RootModule == nil {
		return nil
	}
	for modules := []*tfjson.StateModule{shown.PriorState.Values.RootModule}; len(modules) > 0; modules = modules[1:] {
		resources = append(resources, modules[0].Resources...)
		modules = append(modules, modules[0].ChildModules...)
	}
	return resources
}

func unique(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }
