package scan

import (
	"slices"
	"strings"

	"pipeline-gen/internal/scan/inputs"
)

// peekedAt are the endings of the files that can decide what a unit watches without being watched themselves:
// the configuration, JSON that may be a Packer template, a version manager's file, and Ansible's YAML.
var peekedAt = []string{".yml", ".yaml", ".json", ".toml", ".tool-versions"}

// untouchedUnits returns, by name, the units that read the same at the base, so that they need not be read there again.
// That holds for one that watches no changed file, as long as no file has come or gone.
func (c *comparison) untouchedUnits(now *contents) map[string]*stack {
	for _, change := range c.changes {
		isPeekedAt := slices.ContainsFunc(peekedAt, func(ending string) bool { return strings.HasSuffix(change.Path, ending) })
		if isPeekedAt || change.Before.Mode != change.After.Mode || !change.After.Mode.IsFile() {
			return nil
		}
	}
	untouched := map[string]*stack{}
	for _, s := range now.stacks {
		isChanged := func(watch inputs.Watch) bool { return len(c.changedIn(watch.Set)) > 0 }
		// An exclusion under `inputs` can hide a file that was read.
		if s.unit != nil && s.Settings.Dir == "" && len(s.Settings.Inputs) == 0 && !slices.ContainsFunc(s.code.Inputs.Watches, isChanged) {
			untouched[s.Name] = s
		}
	}
	return untouched
}
