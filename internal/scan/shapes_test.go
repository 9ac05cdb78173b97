package scan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/testkit"
)

// lines fills in format with each number below count.
func lines(count int, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format+"\n", i)
	}
	return text.String()
}

func upload(forEach, source string) string {
	return fmt.Sprintf("resource \"aws_s3_object\" \"page\" {\n for_each = %s\n source = \"../site/${%s}\"\n}\n", forEach, source)
}

// shapes are code that once took more than its size calls for. Each reads from site/.
var shapes = []struct {
	name  string
	size  int
	files func(size int) tree
}{
	{"fileset", 200, func(size int) tree {
		files := tree{"s/a.tf": upload(`fileset("../site", "**")`, "each.value")}
		for i := range size {
			files[fmt.Sprintf("site/%d.html", i)] = ""
		}
		return files
	}},
	{"keys with an unknown start", 200, func(size int) tree { return indexedPages(size, `"${var.env}-%[1]d"`) }},
	{"keys with an unknown end", 200, func(size int) tree { return indexedPages(size, `"%[1]d-${var.env}"`) }},
	{"keys with both ends unknown", 200, func(size int) tree { return indexedPages(size, `"${var.env}-%[1]d-${var.region}"`) }},
	{"inner for", 200, func(size int) tree {
		return tree{"s/a.tf": pages(size, "p%[1]d") + upload("local.pages", "[for key, page in local.pages : page.file if key == each.key][0]")}
	}},
	{"inner for that uses each", 50, func(size int) tree {
		return tree{"s/a.tf": pages(size, "p%[1]d") + upload("local.pages", "[for key, page in local.pages : key == each.key ? page.file : each.value.file][0]")}
	}},
	{"var file with many variables", 700, func(size int) tree {
		rules := strings.ReplaceAll(lines(16, `{ name = "rule-%[1]d", cidr = "10.0.%[1]d.0/24", port = 443 },`), "\n", " ")
		return tree{
			"s/terraform.tfvars": lines(size, `v%d = { file = "0.html", rules = [`+rules+`] }`),
			"s/a.tf":             upload("toset([\n"+lines(size, "var.v%d.file,")+"])", "each.value"),
		}
	}},
	{"var file with one variable", 12_000, func(size int) tree {
		return tree{
			"s/terraform.tfvars": "pages = {\n" + lines(size, `page-%06d = { file = "0.html", owner = "the web team" }`) + "}\n",
			"s/a.tf":             upload("var.pages", "each.value.file"),
		}
	}},
	{"var file in JSON", 12_000, func(size int) tree {
		return tree{
			"s/terraform.tfvars.json": `{"pages": {` + lines(size, `"page-%06d": {"file": "0.html", "owner": "the web team"},`) + `"last": {"file": "0.html"}}}`,
			"s/a.tf":                  upload("var.pages", "each.value.file"),
		}
	}},
	{"heredoc", 2000, func(size int) tree {
		return tree{"s/a.tf": output("<<-E\n" + lines(size, "  echo $$ is at %d%%") + "  ${file(\"../site/0.html\")}\nE")}
	}},
	{"chain of locals", 2000, func(size int) tree {
		var locals strings.Builder
		for i := range size {
			fmt.Fprintf(&locals, "l%d = local.l%d\n", i, i+1)
		}
		return tree{"s/a.tf": fmt.Sprintf("locals {\n%sl%d = \"../site/0.html\"\n}\n", &locals, size) + output(fmt.Sprintf("file(local.l%d)", size-500))}
	}},
}

func pages(size int, key string) string {
	return "locals {\n pages = {\n" + lines(size, key+` = { file = "%[1]d.html" }`) + "}\n}\n"
}

func indexedPages(size int, key string) tree {
	return tree{"s/a.tf": pages(size, key) + upload("toset([for key, _ in local.pages : local.pages[key].file])", "each.value")}
}

var shapeBase = tree{"s/main.tf": backend("s"), "site/0.html": ""}

// A shape that grew with the square of its size would run out of steps.
func TestLargeShapesAreFollowed(t *testing.T) {
	for _, shape := range shapes {
		t.Run(shape.name, func(t *testing.T) {
			g := graphOf(t, shapeBase.with(shape.files(shape.size*10)))
			expectWarnings(t, slices.DeleteFunc(g.Warnings, func(w notice.Warning) bool { return w.Kind != notice.TooLarge }))
			if !slices.ContainsFunc(g.Stack("s").Inputs, func(input graph.Input) bool { return strings.HasPrefix(input.Path, "site/") }) {
				t.Errorf("nothing in site/ is among %v", g.Stack("s").Inputs)
			}
		})
	}
}

func BenchmarkShapes(b *testing.B) {
	for _, shape := range shapes {
		for _, size := range []int{shape.size, shape.size * 10} {
			b.Run(fmt.Sprintf("%s/%d", shape.name, size), func(b *testing.B) {
				snapshot := snapshots(b, shapeBase.with(shape.files(size)))[0]
				b.ReportAllocs()
				for b.Loop() {
					_, err := project(b, snapshot).Graph()
					testkit.Must(b, err)
				}
			})
		}
	}
}
