package conventions

import (
	"regexp"
	"slices"
	"strings"

	"pipeline-gen/internal/scan"
	"pipeline-gen/internal/scan/packercode"
	"pipeline-gen/internal/setup/calls"
)

// amiBuilds returns the patterns of the AMIs that a call makes. Where its -only is not known, that may be any.
func amiBuilds(image scan.InventoryImage, call calls.Call) (patterns []string) {
	isTrue := func(name string) bool { return call.Vars[name]+call.Env["PKR_VAR_"+name] == "true" }
	if slices.ContainsFunc(image.DryRunVariables, isTrue) {
		return nil
	}
	for _, build := range where(image.Builds, packercode.Build.MakesAMI) {
		isChosen := len(call.Only) == 0 || !calls.Known(strings.Join(call.Only, "")) || build.IsAmong(call.Only, image.LegacyJSON)
		if isChosen && !build.IsAmong(call.Except, image.LegacyJSON) {
			patterns = append(patterns, build.Pattern())
		}
	}
	return patterns
}

var notInOnly = regexp.MustCompile(`[][{},\\]`)

// onlyFor returns the `only` that builds some of a template's AMIs, or all of them if none is named. It is nil where none is needed.
func onlyFor(image scan.InventoryImage, built []string) (only []string) {
	all := amiBuilds(image, calls.Call{})
	isWhole := len(built) == 0 || !slices.ContainsFunc(all, func(name string) bool { return !slices.Contains(built, name) })
	if len(image.Settings.Only) > 0 || image.ImportsAMI || isWhole && len(image.OtherBuilders()) == 0 {
		return nil
	}
	for _, build := range image.Builds {
		switch {
		case build.IsElsewhere() || !isWhole && !slices.Contains(built, build.Pattern()):
		case isWhole && !image.LegacyJSON:
			// A source that is added later is then built too.
			only = append(only, "*"+build.Type+".*")
		case image.LegacyJSON && strings.Contains(build.Pattern(), "*"):
			// Packer would match that to nothing.
			return nil
		default:
			only = append(only, notInOnly.ReplaceAllString(build.Pattern(), "?"))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(only)))
}
