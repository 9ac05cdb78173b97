package setup

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"pipeline-gen/internal/report"
	"pipeline-gen/internal/scan"
)

// pinned matches an exact version in a version manager's file: alone, or after the tool's name.
var pinned = regexp.MustCompile(`(?m)^\s*(?:"?(terraform|opentofu|tofu)"?[\s=]+)?["']?v?(\d+\.\d+\.\d+)["']?\s*(?:#.*)?$`)

// checkVersions holds each stack's required_version and version file against the tool that it would run.
func (e *examination) checkVersions(ctx context.Context) {
	// checkCode has reported any error.
	inventory, _ := e.Inventory()
	versions := map[string]*version.Version{}
	var order []report.Finding
	stacks := map[report.Finding][]string{}
	for _, stack := range inventory.Stacks {
		note := func(severity report.Severity, format string, args ...any) {
			finding := report.Finding{Severity: severity, Text: fmt.Sprintf(format, args...)}
			if stacks[finding] == nil {
				order = append(order, finding)
			}
			if !slices.Contains(stacks[finding], stack.Name) {
				stacks[finding] = append(stacks[finding], stack.Name)
			}
		}
		binary, key := stack.Settings.Binary, fmt.Sprint(stack.Settings.Binary, stack.VersionFiles)
		if _, asked := versions[key]; !asked {
			// checkTools has reported a tool that cannot be run.
			versions[key], _ = e.toolVersion(ctx, binary, stack.Dir)
		}
		has := versions[key]
		if has == nil {
			continue
		}
		for _, wanted := range stack.Versions {
			if constraint, err := version.NewConstraint(wanted); err == nil && !constraint.Check(has) {
				note(report.Problem, "`required_version` is %q, and this is %s %s.\nInstall a version that fits, with a version manager or under `binary`.", wanted, binary, has)
			}
		}
		if file, wanted := e.pinnedVersion(stack); wanted != "" && wanted != has.String() {
			note(report.Warning, "%s asks for %s, and this is %s %s.\nInstall that version, or the version manager that reads the file.", file, wanted, binary, has)
		}
	}
	for _, finding := range order {
		e.found(finding.Severity, "%s: %s", someOf(stacks[finding]), finding.Text)
	}
}

// pinnedVersion returns the nearest version file that names an exact version of the stack's tool.
func (e *examination) pinnedVersion(stack scan.InventoryStack) (file, wanted string) {
	isTofu := strings.Contains(filepath.Base(stack.Settings.Binary), "tofu")
	for _, file := range stack.VersionFiles {
		for _, match := range pinned.FindAllStringSubmatch(e.Text(file), -1) {
			if strings.Contains(cmp.Or(match[1], filepath.Base(file)), "tofu") == isTofu {
				return file, match[2]
			}
		}
	}
	return "", ""
}
