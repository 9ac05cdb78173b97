package tfcode

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/gitrepo"
	"pipeline-gen/internal/scan/eval"
	"pipeline-gen/internal/scan/files"
	"pipeline-gen/internal/scan/inputs"
	"pipeline-gen/internal/scan/syntax"
	"pipeline-gen/internal/testkit"
)

// Whatever the two prefilters pass over must hold nothing that a full reading would find.
func TestPrefiltersHideNothing(t *testing.T) {
	work := testkit.NewRepo(t, "ops")
	work.Write(map[string]string{"s/main.tf": `locals { p = "../x" }`, "x": ""})
	repo, err := gitrepo.Open(t.Context(), work.Dir)
	testkit.Must(t, err)
	defer repo.Close()
	snapshot, err := repo.Snapshot(t.Context(), work.Commit("first"))
	testkit.Must(t, err)
	reader := NewReader(files.NewTree(snapshot), ".")

	rapid.Check(t, func(t *rapid.T) {
		pick := func(options ...string) string { return rapid.SampledFrom(options).Draw(t, "choice") }
		for range 20 {
			value := pick(`"../x"`, `"${path.module}/../x"`, "local.p", "1")
			value = fmt.Sprintf(pick("%s", "%s", "file(%s)", "core::filesha1 (%s)", "(file /* */ (%s))", "(file # note\n(%s))", "[lower(%s)]", "profile(%s)"), value)
			body := fmt.Sprintf(pick("%s", "inner {\n%s\n}", "provisioner \"file\" {\n%s\n}", "dynamic \"provisioner\" {\nfor_each = [1]\ncontent {\n%s\n}\n}"),
				pick("a", "source", "source_dir", "program", "filename", "chart")+" = "+value)
			header := pick(`resource "a" "b"`, `data "external" "b"`, `data "archive_file" "b"`, `data "aws_ami" "b"`, `module "m"`, "locals", `output "o"`)
			file, err := syntax.ParseHCL(header + " {\n" + body + "\n}\n")
			if err != nil || file.Problem != nil {
				t.Fatalf("%s does not parse", body)
			}
			b := block{Block: file.Blocks[0], file: "s/main.tf"}

			b.EachAttr(func(attr *syntax.Attr) {
				reads := func(name string) bool { return name == "file" || name == "filesha1" }
				eval.Constants.Calls(attr.Expr(), reads, func(*syntax.Expr, eval.Env) {
					if !inputs.MayCall(attr.Source) {
						t.Fatalf("MayCall misses %s", attr.Source)
					}
				})
			})

			a := &analysis{Reader: reader, Root: reader.Root("s", config.Stack{}, inputs.NoAgent), dir: "s"}
			before := len(a.Inputs.Watches)
			(&instance{module: reader.module("s", false), analysis: a}).read(b)
			if found := len(a.Inputs.Watches) - before + len(a.Inputs.Unknown) + len(a.Lookups); found > 0 && !reader.module("s", false).isNotable(b) {
				t.Fatalf("isNotable misses %s {\n%s\n}", header, body)
			}
		}
	})
}
