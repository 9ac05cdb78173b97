package tfcode

import (
	"slices"
	"strings"
	"unicode"

	"pipeline-gen/internal/scan/inputs"
	"pipeline-gen/internal/scan/syntax"
)

// pathLikeNames end the names of the arguments of other providers and of remote modules that may hold a path.
var pathLikeNames = []string{"path", "paths", "file", "files", "filename", "dir", "directory", "folder", "chart", "context", "playbook", "source", "script", "pattern"}

func isPathLike(name string) bool {
	return slices.ContainsFunc(pathLikeNames, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// mayHoldPath reports whether an argument is worth evaluating for a path.
func (m *module) mayHoldPath(attr *syntax.Attr) bool {
	return inputs.MayMention(attr.Source) || isPathLike(attr.Name) || m.refersToPath(attr.Source)
}

func (m *module) refersToPath(source string) bool {
	if len(m.pathNames) == 0 {
		return false
	}
	for _, prefix := range []string{"var.", "local."} {
		for rest := source; strings.Contains(rest, prefix); {
			rest = rest[strings.Index(rest, prefix):]
			end := len(rest) - len(strings.TrimLeftFunc(rest[len(prefix):], inName))
			if m.pathNames[rest[:end]] {
				return true
			}
			rest = rest[end:]
		}
	}
	return false
}

func inName(r rune) bool {
	return r == '_' || r == '-' || unicode.IsLetter(r) || unicode.IsDigit(r)
}

// handedPaths returns the module with the variables marked that a caller sets to a path, because their names may not suggest one.
func (in *instance) handedPaths() *module {
	handed := map[string]bool{}
	for _, c := range in.callers {
		for _, attr := range c.call.Attrs {
			holds := inputs.MayMention(attr.Source) || c.refersToPath(attr.Source)
			if holds && attr.Name != "source" && !in.pathNames["var."+attr.Name] && !inputs.MayCall(attr.Source) {
				handed["var."+attr.Name] = true
			}
		}
	}
	if len(handed) == 0 {
		return in.module
	}
	wider := *in.module
	wider.pathNames = handed
	wider.findNotable()
	return &wider
}

// findPathNames adds the variables and locals that may carry a path to an argument of any name.
func (m *module) findPathNames() {
	var others []*syntax.Attr
	for _, b := range m.blocks {
		switch b.Type {
		case "variable":
			if fallback := b.Attr("default"); isPathLike(b.Label(0)) || fallback != nil && inputs.MayMention(fallback.Source) {
				m.pathNames["var."+b.Label(0)] = true
			}
		case "locals":
			others = append(others, b.Attrs...)
		}
	}
	for before := -1; before != len(others); {
		before = len(others)
		others = slices.DeleteFunc(others, func(local *syntax.Attr) bool {
			holds := inputs.MayMention(local.Source) || m.refersToPath(local.Source)
			if holds {
				m.pathNames["local."+local.Name] = true
			}
			return holds
		})
	}
}
