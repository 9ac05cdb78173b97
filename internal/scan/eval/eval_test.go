package eval

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pipeline-gen/internal/scan/syntax"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
	"pgregory.net/rapid"
)

var realFunctions = map[string]function.Function{
	"lower": stdlib.LowerFunc, "format": stdlib.FormatFunc, "formatlist": stdlib.FormatListFunc, "join": stdlib.JoinFunc,
	"split": stdlib.SplitFunc, "replace": stdlib.ReplaceFunc, "trimsuffix": stdlib.TrimSuffixFunc, "trimprefix": stdlib.TrimPrefixFunc,
	"trimspace": stdlib.TrimSpaceFunc, "substr": stdlib.SubstrFunc, "element": stdlib.ElementFunc, "concat": stdlib.ConcatFunc,
	"lookup": stdlib.LookupFunc, "merge": stdlib.MergeFunc, "keys": stdlib.KeysFunc, "values": stdlib.ValuesFunc,
	"flatten": stdlib.FlattenFunc, "sort": stdlib.SortFunc, "coalesce": stdlib.CoalesceFunc,
}

// forms are expressions that give a string. Each S stands for another.
var forms = []string{
	`"${S}/${S}"`, `lower(S)`, `format("%s-%v", S, S)`, `join("/", [S, S])`, `split("/", S)[0]`, `replace(S, "a", "b/")`,
	`trimsuffix(S, "a")`, `trimprefix(S, "a/")`, `trimspace(S)`, `substr(S, 0, 2)`, `element(concat([S], [S]), 1)`,
	`lookup(merge({ a = S }, { (S) = S }), "a", S)`, `keys({ (S) = 1 })[0]`, `values({ b = S, a = S })[0]`, `flatten([[S], S])[1]`,
	`sort([S, S])[0]`, `coalesce(S, S)`, `(S == S ? S : S)`, `[for v in [S, S] : "${v}x" if v != "a"][0]`, `formatlist("%s.txt", [S])[0]`,
	`{ for k, v in { a = S } : k => v }.a`, `([{ p = S }][*].p)[0]`, `[for i, v in [S, S] : "${i}x"][1]`,
}

func randomExpression(t *rapid.T, depth int) string {
	if depth == 0 {
		return rapid.SampledFrom([]string{`"a"`, `"A/b"`, `""`, `" a"`, "hidden"}).Draw(t, "leaf")
	}
	return regexp.MustCompile("S").ReplaceAllStringFunc(rapid.SampledFrom(forms).Draw(t, "form"), func(string) string {
		return randomExpression(t, rapid.IntRange(0, depth-1).Draw(t, "depth"))
	})
}

// Whatever the variable that we cannot see holds, HCL's result must be among ours.
func TestValuesCoverWhatHCLComputes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			src := randomExpression(t, 3)
			expr, diagnostics := hclsyntax.ParseExpression([]byte(src), "", hcl.InitialPos)
			if diagnostics.HasErrors() {
				t.Fatal(diagnostics)
			}
			ours := Constants.Eval(new(syntax.ParseTemplate("${"+src+"}", 1))).Texts()
			for _, hidden := range []string{"", "a", "a/B", " "} {
				actual, diagnostics := expr.Value(&hcl.EvalContext{Functions: realFunctions, Variables: map[string]cty.Value{"hidden": cty.StringVal(hidden)}})
				if !diagnostics.HasErrors() && !slices.ContainsFunc(ours, func(text string) bool { return Overlap(text, actual.AsString()) }) {
					t.Fatalf("%s with %q is %q, which is not among %q", src, hidden, actual.AsString(), ours)
				}
			}
		}
	})
}

func TestOverlap(t *testing.T) {
	marks := strings.NewReplacer("*", Wild, "#", Clock)
	for pair, want := range map[string]bool{
		"web web": true, "web api": false, "web-* *-1": true, "web-* api-*": false, "a*b a*c": false,
		"web-# web-2026-01": true, "web-# web-api-*": false, "web-#-x *-x": true, "a.b axb": false,
	} {
		var a, b string
		_, _ = fmt.Sscan(marks.Replace(pair), &a, &b)
		if Overlap(a, b) != want || Overlap(b, a) != want {
			t.Errorf("%s: want %v", pair, want)
		}
	}
}

var markedText = rapid.StringOfN(rapid.RuneFrom([]rune("ab1-"+Wild+Clock)), 0, 6, -1)

func TestOverlapAgreesWithARegexp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			a, b := markedText.Draw(t, "a"), markedText.Draw(t, "b")
			if want := MayMatch("^"+Regexp(a)+"$", b); Overlap(a, b) != want {
				t.Fatalf("Overlap(%q, %q) is not %v", a, b, want)
			}
		}
	})
}

func TestTheIndexOfKeysAgreesWithAScan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		fields, suffix := map[string]Value{}, rapid.SampledFrom([]string{"", Wild, Wild + "a"}).Draw(t, "suffix")
		for _, key := range rapid.SliceOfN(markedText, 20, 40).Draw(t, "keys") {
			fields[key+suffix] = Text("at " + key + suffix)
		}
		indexed := Map(fields)
		for _, key := range rapid.SliceOfN(markedText, 20, 20).Draw(t, "lookups") {
			var want []string
			for name := range fields {
				if Overlap(name, key) {
					want = append(want, "at "+name)
				}
			}
			if got := indexed.Get(key).Texts(); !slices.Equal(got, Text(want...).Texts()) {
				t.Fatalf("%q gives %q, want %q", key, got, want)
			}
		}
	})
}

// What is kept from one round of a loop for the next must not depend on the round.
func TestRoundsShareOnlyWhatIsTheSame(t *testing.T) {
	for src, want := range map[string]string{
		`[for a in ["x", "y"] : [for b in ["1", "2"] : "${upper(a)}${lower("Z")}${b}"]]`: "Xz1 Xz2 Yz1 Yz2",
		`[for a in ["x", "y"] : [for b in [a] : upper(b)]]`:                              "X Y",
		`[for a in ["x", "y"] : [[for a in ["1", "2"] : a], upper(a)]]`:                  "1 2 X Y",
		`[for a in [[{ p = "x" }], [{ p = "y" }]] : a[*].p]`:                             "x y",
	} {
		if got := strings.Join(Constants.Eval(new(syntax.ParseTemplate("${"+src+"}", 1))).Leaves(), " "); got != want {
			t.Errorf("%s gives %q, want %q", src, got, want)
		}
	}
}
