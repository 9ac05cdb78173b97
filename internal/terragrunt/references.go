package terragrunt

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// references are the paths that a unit's code follows from `dependency`, as {"vpc", "outputs", "id"}.
// A short one stands for all that is below it.
type references [][]string

// has reports whether the code may use an output. Units often keep mocks of outputs that are long gone.
func (r references) has(dependency, output string) bool {
	whole := []string{dependency, "outputs", output}
	return slices.ContainsFunc(r, func(path []string) bool {
		n := min(len(path), len(whole))
		return slices.Equal(path[:n], whole[:n])
	})
}

// referencesIn takes a file that it cannot parse, as one in JSON, to use everything.
func referencesIn(files []string) (found references) {
	for _, file := range slices.Compact(slices.Sorted(slices.Values(files))) {
		content, err := os.ReadFile(file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		parsed, problems := hclsyntax.ParseConfig(content, file, hcl.InitialPos)
		if err != nil || problems.HasErrors() {
			return references{nil}
		}
		_ = hclsyntax.VisitAll(parsed.Body.(*hclsyntax.Body), func(node hclsyntax.Node) hcl.Diagnostics {
			var names []string
			switch expr := node.(type) {
			case *hclsyntax.ScopeTraversalExpr:
				names = namesOf(expr.Traversal)
			case *hclsyntax.RelativeTraversalExpr:
				names = namesOf(expr.Traversal)
			}
			// It may come after others, as in include.root.dependency.vpc.
			if at := slices.Index(names, "dependency"); at >= 0 {
				found = append(found, names[at+1:])
			}
			return nil
		})
	}
	return found
}

func namesOf(traversal hcl.Traversal) (names []string) {
	for _, step := range traversal {
		switch step := step.(type) {
		case hcl.TraverseRoot:
			names = append(names, step.Name)
		case hcl.TraverseAttr:
			names = append(names, step.Name)
		case hcl.TraverseIndex:
			if step.Key.Type() != cty.String {
				return names
			}
			names = append(names, step.Key.AsString())
		}
	}
	return names
}
