package conventions

import (
	"maps"
	"path"
	"regexp"
	"slices"

	"pipeline-gen/internal/scan"
	"pipeline-gen/internal/setup/calls"
)

var (
	exactVersion = regexp.MustCompile(`^\d+\.\d+\.\d+$`)
	versionFiles = map[string]string{"terraform": ".terraform-version", "tofu": ".opentofu-version"}
)

// keepVersion deals with a version that only CI pins. A job would take the newest, and its state might then be closed to the old one.
func (s *survey) keepVersion(stack scan.InventoryStack, variants []variant) {
	pinned := where(variants, func(v variant) bool {
		return v.call.Version != "" && v.call.Version != "latest" && calls.Known(v.call.Version)
	})
	if len(pinned) == 0 {
		return
	}
	if asked, err := stack.Stack.Versions(); err != nil || len(asked.Files) > 0 {
		return
	}
	first := pinned[0].call
	agree := !slices.ContainsFunc(pinned, func(v variant) bool { return v.call.Tool != first.Tool || v.call.Version != first.Version })
	// A file would count for the stacks below too.
	if agree && !s.isAboveOthers(stack) && exactVersion.MatchString(first.Version) && s.Config().File == "" {
		s.VersionFiles[path.Join(stack.Dir, versionFiles[first.Tool])] = first.Version
		return
	}
	for _, v := range pinned {
		s.differs(v.call.Place, stack.Name, "runs %s %s. To keep that, write the version in %s", v.call.Tool, v.call.Version, versionFiles[v.call.Tool])
	}
}

// shareVersion makes one file of them where several directories, and all, have the same.
func (s *survey) shareVersion() {
	shared := map[string]string{}
	for name, version := range s.VersionFiles {
		shared[path.Base(name)] = version
	}
	if len(s.roots) > 1 && len(s.VersionFiles) == len(s.roots) && len(shared) == 1 && countDistinct(slices.Collect(maps.Values(s.VersionFiles))) == 1 {
		s.VersionFiles = shared
	}
}
