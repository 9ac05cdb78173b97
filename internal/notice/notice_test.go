package notice

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// go vet cannot see through With, so this does its work: a wrong count would print "%!s(MISSING)" to a user.
func TestEveryUseFitsItsWording(t *testing.T) {
	wanted, used := argumentCounts(t), map[string]bool{}
	kindOf := func(expr ast.Expr) string {
		if selector, ok := expr.(*ast.SelectorExpr); ok && types.ExprString(selector.X) == "notice" {
			if _, isKind := wanted[selector.Sel.Name]; isKind {
				return selector.Sel.Name
			}
		}
		return ""
	}
	check := func(path, kind string, args int) {
		if used[kind] = true; kind != "" && args != wanted[kind] {
			t.Errorf("%s gives %s %d arguments, and it takes %d", path, kind, args, wanted[kind])
		}
	}
	err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		ast.Inspect(parse(t, path), func(node ast.Node) bool {
			// A kind in a table is given its arguments elsewhere.
			if pair, ok := node.(*ast.KeyValueExpr); ok {
				used[kindOf(pair.Value)] = true
			}
			if call, ok := node.(*ast.CallExpr); ok {
				if method, ok := call.Fun.(*ast.SelectorExpr); ok && method.Sel.Name == "With" {
					check(path, kindOf(method.X), len(call.Args))
				}
				// A helper such as warn takes the kind, and then its arguments.
				for i, arg := range call.Args {
					check(path, kindOf(arg), len(call.Args)-i-1)
				}
			}
			return true
		})
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for kind := range wanted {
		if !used[kind] {
			t.Errorf("nothing uses %s", kind)
		}
	}
}

func parse(t *testing.T, path string) *ast.File {
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func argumentCounts(t *testing.T) map[string]int {
	counts, verb := map[string]int{}, regexp.MustCompile(`%(?:\[(\d)\])?[.\d]*[a-z]`)
	paths, _ := filepath.Glob("*.go")
	for _, path := range paths {
		ast.Inspect(parse(t, path), func(node ast.Node) bool {
			spec, ok := node.(*ast.ValueSpec)
			if !ok || len(spec.Values) != 1 || !spec.Names[0].IsExported() {
				return true
			}
			name, next := spec.Names[0].Name, 0
			counts[name] = 0
			for _, match := range verb.FindAllStringSubmatch(types.ExprString(spec.Values[0].(*ast.CallExpr).Args[0]), -1) {
				if next++; match[1] != "" {
					next, _ = strconv.Atoi(match[1])
				}
				counts[name] = max(counts[name], next)
			}
			return true
		})
	}
	return counts
}
