package syntax

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"
)

// flatten writes one line for each block and attribute.
func flatten(body Body, within string) []string {
	var lines []string
	for _, attr := range body.Attrs {
		lines = append(lines, fmt.Sprintf("%d %s%s = %s", attr.Line, within, attr.Name, strings.TrimSpace(attr.Source)))
	}
	for _, block := range body.Blocks {
		name := within + strings.Join(append([]string{block.Type}, block.Labels...), ".") + "/"
		lines = append(append(lines, fmt.Sprint(block.Line, " ", name)), flatten(block.Body, name)...)
	}
	return lines
}

var everyday = []string{
	"# note\nresource \"a\" \"b\" {\n  x = 1.5 // note\n  y = var.a[0].b /* } */\n  inner { z = true }\n  empty {}\n}\n",
	"locals {\n  a = \"x${file(\"${path.module}/y\")}\\\"$${z} 100% é\"\n  b = a == 1 ? -b : !c && d <= 2\n}\n",
	"a = <<-EOT\n  }\n  ${f(\"x\")} $HOME \"\n  EOT\nb = [<<X\nX\n, 2,\n]\n",
	"a = { for k, v in m : k => v... if v != null }\nb = [for x in y[*].z : f(x...)]\n",
	"module m {\n  a = {\n    b = 1, \"c\" : 2\n    (d) = (\n 3 +\n 4)\n  }\n}",
	"a = b.*.c.0[1].d\nb = c.0.e[*].f[g][*].h\nc = p::q::r(007, null)\nd = { null = 1, a.b = !c == d }\n",
	"a = <<-X\n    %{ for k, v in m ~}\n  a ${~ v ~} b\n\n   %{~ endfor }\n  X\nb = \"%{ if a } b\\n%{~ else ~} c %{ endif }\"\n",
}

// expressions returns text, because cmp takes exponential time over deeply nested slices.
func expressions(body Body) (all []string) {
	body.EachAttr(func(attr *Attr) { all = append(all, fmt.Sprint(*attr.Expr())) })
	return all
}

// agrees fails if the skimmer accepts src and does not give what HCL's parser does.
func agrees(t interface{ Fatalf(string, ...any) }, src string) {
	if quick, accepted := skimTemplate(src, 3); accepted {
		plain, valid := parseTemplateFully(src, 3)
		if diff := cmp.Diff(fmt.Sprint(plain), fmt.Sprint(quick)); diff != "" || !valid {
			t.Fatalf("template %q, valid: %v (-plain +skimmed):\n%s", src, valid, diff)
		}
	}
	quick, accepted := skim(src)
	if !accepted {
		return
	}
	plain, err := parseFully(src)
	if err != nil || plain.Problem != nil {
		t.Fatalf("the skimmer accepts invalid code %q: %v %v", src, err, plain)
	}
	if diff := cmp.Diff(flatten(plain.Body, ""), flatten(quick, "")); diff != "" {
		t.Fatalf("outline of %q (-plain +skimmed):\n%s", src, diff)
	}
	if diff := cmp.Diff(expressions(plain.Body), expressions(quick)); diff != "" {
		t.Fatalf("expressions of %q (-plain +skimmed):\n%s", src, diff)
	}
}

func TestSkimmerTakesEverydaySyntax(t *testing.T) {
	for _, src := range everyday {
		if _, accepted := skim(src); !accepted {
			t.Errorf("the skimmer leaves this to the slow path:\n%s", src)
		}
		agrees(t, src)
	}
}

func TestSkimmerAgreesWithHCL(t *testing.T) {
	pieces := strings.Split(`{ } [ ] ( ) " ${ $${ %{ %%{ $ % \ \" , . ... : :: ? = == => ! - * / /* */ # // < << <<X X EOT for in if a 1 e ~ é else endif ~} null 0`, " ")
	pieces = append(pieces, "", " ", "\n", "\t")
	rapid.Check(t, func(t *rapid.T) {
		original := rapid.SampledFrom(everyday).Draw(t, "sample")
		for range 50 {
			src := original
			for range rapid.IntRange(1, 3).Draw(t, "edits") {
				at := rapid.IntRange(0, len(src)).Draw(t, "at")
				end := min(at+rapid.IntRange(0, 2).Draw(t, "cut"), len(src))
				src = src[:at] + rapid.SampledFrom(pieces).Draw(t, "piece") + src[end:]
			}
			agrees(t, src)
		}
	})
}

// HCL's lexer is at its least regular around the signs of a template, so every short run of them is tried.
func TestSkimmerAgreesOnEveryShortTemplate(t *testing.T) {
	var try func(text string, more int)
	try = func(text string, more int) {
		for _, frame := range []string{"a = \"@\"\n", "a = <<-X\n  @\n   b\nX\n", "@"} {
			agrees(t, strings.Replace(frame, "@", text, 1))
		}
		for _, piece := range []string{"$", "%", "{", `\`, "\n", " ", "n", "é", "${~a~}", "$ "} {
			if more > 0 {
				try(text+piece, more-1)
			}
		}
	}
	try("", 3)
}

func FuzzParse(f *testing.F) {
	for _, src := range everyday {
		f.Add(src)
	}
	f.Add(`{"builders": [{"type": "amazon-ebs", "a": "{{user ` + "`b`" + `}}"}], "module": {"m": {"source": "${x}"}}}`)
	f.Fuzz(func(t *testing.T, src string) {
		agrees(t, src)
		for _, parse := range []func(string) (*File, error){ParseHCL, ParseJSON, ParseLegacyTemplate} {
			if file, _ := parse(src); file != nil {
				file.EachAttr(func(attr *Attr) {
					if attr.Expr() == nil {
						t.Fatalf("%s has no expression", attr.Name)
					}
					attr.References()
				})
			}
		}
	})
}

func TestByteOrderMarkAndCRLFChangeNothing(t *testing.T) {
	for _, src := range everyday {
		clean, _ := ParseHCL(src)
		saved, _ := ParseHCL("\ufeff" + strings.ReplaceAll(src, "\n", "\r\n"))
		if diff := cmp.Diff(flatten(clean.Body, ""), flatten(saved.Body, "")); diff != "" || saved.Problem != nil {
			t.Errorf("%v (-clean +saved):\n%s", saved.Problem, diff)
		}
	}
}

func TestAnotherEncodingIsAProblem(t *testing.T) {
	for _, parse := range []func(string) (*File, error){ParseHCL, ParseJSON} {
		for _, src := range []string{"caf\xe9 = 1\n", "a\x00=\x001\x00"} {
			if file, err := parse(src); err != nil || file.Problem == nil || !strings.Contains(file.Problem.Text, "Save the file as UTF-8") {
				t.Errorf("%q gave %+v, %v", src, file, err)
			}
		}
	}
	if file, err := ParseHCL("# caf\xe9\na = 1\n"); err != nil || file.Problem != nil {
		t.Errorf("a Latin-1 comment, which HCL accepts, gave %+v, %v", file, err)
	}
}

func TestSyntaxErrorKeepsWhatCameBefore(t *testing.T) {
	file, err := ParseHCL("module \"m\" {\n  source = \"../m\"\n}\nlocals {\n<<<<<<< HEAD\n  broken = =\n")
	if err != nil || file.Problem == nil || file.Problem.Line < 4 {
		t.Fatalf("got %v, %v; want a problem in the second block", file, err)
	}
	if got := strings.Join(flatten(file.Body, ""), "\n"); !strings.Contains(got, `2 module.m/source = "../m"`) {
		t.Errorf("the module is not in:\n%s", got)
	}
}

func TestNestingIsLimited(t *testing.T) {
	deep := MaxNesting + 1
	for _, opener := range []string{"(", "[", "{a=", "!", "1+", "a?b:", `"${`, "f(", "[0]"} {
		if _, err := ParseHCL("a = " + strings.Repeat(opener, deep)); !errors.Is(err, ErrTooDeep) {
			t.Errorf("%s: got %v, want ErrTooDeep", opener, err)
		}
	}
	if _, err := ParseJSON(strings.Repeat("[", deep+1)); !errors.Is(err, ErrTooDeep) {
		t.Errorf("JSON: got %v, want ErrTooDeep", err)
	}
	for opener, closer := range map[string]string{"[": "]", "(": ")", "f(": ")", "{a=": "}", "{a:": "}"} {
		if file, err := ParseHCL("a = " + strings.Repeat(opener, MaxNesting) + "1" + strings.Repeat(closer, MaxNesting)); err != nil || file.Problem != nil {
			t.Errorf("%s at the limit: %v", opener, err)
		}
	}
	// Long is not deep.
	long := "a = [" + strings.Repeat("a.*.b,", deep) + "]\nb = <<X\n" + strings.Repeat("%{ if a.b }${c.d}%{ endif }\n", deep) + "X\n"
	if file, err := ParseHCL(long); err != nil || file.Problem != nil {
		t.Errorf("a long file: %v", err)
	}
}

func builtFully(x Expr) Expr {
	for x.Kind == Unbuilt || x.Kind == UnbuiltJSON {
		x = *x.Build()
	}
	x.Line, x.Args = 0, slices.Clone(x.Args)
	for i, arg := range x.Args {
		x.Args[i] = builtFully(arg)
	}
	return x
}

func TestLargeDataIsBuiltLikeSmall(t *testing.T) {
	padding := strings.Repeat(" ", largeData)
	for src, parse := range map[string]func(string) (*File, error){
		"a = [@{ b = [1, null], c = { d = <<X\n]\nX\n}\n}, [2]\n[0], f({})]\nb = 1\n":           ParseHCL,
		"{@\"a\" :\n[{\"b\":[1.50,null,true],\"\\\"]\\u00e9\":{}}, \"${x}\", []],\n\"b\":-1}\n": ParseJSONVariables,
	} {
		var got [2][]any
		for i, space := range []string{"", padding} {
			file, err := parse(strings.Replace(src, "@", space, 1))
			if err != nil || file.Problem != nil {
				t.Fatalf("%s: %v %+v", src, err, file)
			}
			for _, attr := range file.Attrs {
				got[i] = append(got[i], attr.Name, attr.Line, builtFully(*attr.Data()))
			}
		}
		if diff := cmp.Diff(got[0], got[1], cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s (-small +large):\n%s", src, diff)
		}
	}
}
