package packercode

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"pipeline-gen/internal/scan/files"
	"pipeline-gen/internal/scan/syntax"
)

const variablePrefix = "PKR_VAR_"

// envCall matches env("NAME") and {{env `NAME`}}. The name is empty where it is computed.
var envCall = regexp.MustCompile("\\benv\\s*\\(\\s*(?:\\\\?\"([\\w.-]+)\\\\?\"\\s*\\))?|\\{\\{-?\\s*env\\s+\\\\?[\"`]([\\w.-]+)")

// Getenv answers env() from the image's `env`.
func (a *analysis) Getenv(name string) (string, bool) {
	value, set := a.environment[name]
	return value, set
}

// readOnHost notes commands that run on the agent, and the scripts that they name.
func (a *analysis) readOnHost(scripts []files.File, commands ...string) {
	if len(a.environment) == 0 {
		return
	}
	a.onHost = append(a.onHost, commands...)
	for _, script := range scripts {
		if script.Mode.IsFile() {
			text, _ := a.tree.Text(script)
			a.onHost = append(a.onHost, text)
		}
	}
}

// envRead returns the entries of `env` that set a variable, or that a command on the agent names.
func (a *analysis) envRead() []string {
	read, readsAny := map[string]bool{}, false
	note := func(name string, fallback *syntax.Attr) {
		_, byPrefix := a.environment[variablePrefix+name]
		switch {
		case a.given[name]:
		case byPrefix && !a.Legacy:
			read[variablePrefix+name] = true
		case fallback != nil:
			for _, call := range envCall.FindAllStringSubmatch(fallback.Source, -1) {
				read[call[1]+call[2]], readsAny = true, readsAny || call[1]+call[2] == ""
			}
		}
	}
	a.blocks("variable", func(b *syntax.Block) { note(b.Label(0), b.Attr("default")) })
	a.blocks("variables", func(b *syntax.Block) {
		for _, attr := range b.Attrs {
			note(attr.Name, attr)
		}
	})
	onHost := strings.Join(a.onHost, "\n")
	return slices.DeleteFunc(slices.Sorted(maps.Keys(a.environment)), func(name string) bool {
		// This matches the name as a shell, Make, Ansible's lookup('env', …) or a script's getenv would spell it.
		named := regexp.MustCompile(`(\$[{(]?|(?i:env)[^\n]{0,10}["'.])` + regexp.QuoteMeta(name) + `\b`)
		return !read[name] && !readsAny && !named.MatchString(onHost)
	})
}
