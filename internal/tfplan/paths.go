package tfplan

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
)

// DependsOnPath names something in a plan that holds dir, or returns "". Apply evaluates the code
// again with the plan's variables and data, so in another directory such a plan fails halfway.
func DependsOnPath(shown *tfjson.Plan, dir string, destroy bool) string {
	mention := regexp.MustCompile(`(^|[^\w./-]|://|\\n)` + regexp.QuoteMeta(dir) + `($|[^\w.-])`)
	holds := func(value any) (found bool) {
		eachString(value, func(text string) {
			found = found || strings.Contains(text, dir) && mention.MatchString(text) || mention.Match(decoded(text))
		})
		return found
	}
	for _, change := range changing(shown) {
		if holds(change.Change.After) {
			return change.Address
		}
	}
	// A destroy evaluates no resource's arguments.
	if destroy {
		return ""
	}
	for _, name := range slices.Sorted(maps.Keys(shown.Variables)) {
		if holds(shown.Variables[name].Value) {
			return "var." + name
		}
	}
	// Many data sources are given a path, and are used only for what they read from it.
	data := map[string]map[string]any{}
	for _, resource := range priorResources(shown) {
		if resource.Mode == tfjson.DataResourceMode {
			data[resource.Address] = resource.AttributeValues
		}
	}
	for _, used := range shown.RelevantAttributes {
		if len(used.Attribute) > 0 && holds(follow(data[used.Resource], used.Attribute)) {
			return used.Resource
		}
	}
	return ""
}

// follow returns the value that a path of names leads to, or the list that it leads through.
func follow(value any, path []json.RawMessage) any {
	for _, step := range path {
		var name string
		if json.Unmarshal(step, &name) != nil {
			break
		}
		value = object(value)[name]
	}
	return value
}

// decoded undoes base64encode and base64gzip, as on user data. It returns nil for any other text.
func decoded(text string) []byte {
	const most = 1 << 20
	content, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil
	}
	if zipped, err := gzip.NewReader(bytes.NewReader(content)); err == nil {
		content, _ = io.ReadAll(io.LimitReader(zipped, most))
	}
	return content
}

// Use says where in a plan a value stands.
type Use int

// The uses, which combine.
const (
	ByVariable Use = 1 << iota
	ByDataSource
	// ByResource is any value of a resource that changes, and AsPath one whose name says that it is a file's.
	ByResource
	AsPath
	// AsOutput is a file that a data source says it writes.
	AsOutput
)

var pathArgument = regexp.MustCompile(`(^|_)(source|filename|file|path|zip|archive|chart)$`)

// FileNames returns the values that could name a file.
func FileNames(shown *tfjson.Plan) map[string]Use {
	names := map[string]Use{}
	collect := func(value any, use Use) {
		eachString(value, func(text string) {
			if len(text) < 1024 && strings.ContainsAny(text, "./") && !strings.ContainsAny(text, "\n\x00") {
				names[text] |= use
			}
		})
	}
	for _, variable := range shown.Variables {
		collect(variable.Value, ByVariable)
	}
	for _, change := range changing(shown) {
		collect(change.Change.After, ByResource)
		for name, value := range object(change.Change.After) {
			if pathArgument.MatchString(name) {
				collect(value, AsPath)
			}
		}
	}
	for _, resource := range priorResources(shown) {
		if resource.Mode == tfjson.DataResourceMode {
			collect(resource.AttributeValues, ByDataSource)
			collect(resource.AttributeValues["output_path"], AsOutput)
		}
	}
	return names
}
