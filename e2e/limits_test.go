package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pipeline-gen/internal/testkit"
)

// The caps are the kernel's, on CPU seconds and on memory, so a slow machine does not fail this.
func TestPastALimitComesAClearRefusalUnderACap(t *testing.T) {
	aliases := "x-0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		aliases += fmt.Sprintf("x-%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	each := `stacks: {"{a}{b}{c}{d}{e}{f}{g}{h}{i}": {dir: app, each: {`
	for _, name := range "abcdefghi" {
		each += string(name) + ": [0, 1, 2, 3, 4, 5, 6, 7, 8, 9], "
	}
	diamond := Stack("app", `module "a" { source = "../m0" }`)
	for i := range 31 {
		call := fmt.Sprintf(`{
  source = "../m%d"
  name   = "${var.name}%%s"
}
`, (i+1)%31)
		diamond[fmt.Sprintf("m%d/main.tf", i)] = "variable \"name\" { default = \"\" }\noutput \"x\" { value = file(\"${var.name}.txt\") }\n" +
			`module "l" ` + fmt.Sprintf(call, "l") + `module "r" ` + fmt.Sprintf(call, "r")
	}

	for name, test := range map[string]struct {
		files   Files
		links   int
		refusal string
	}{
		"file size":     {files: Stack("app", strings.Repeat("# padding\n", 1<<20)), refusal: "app/main.tf"},
		"nesting":       {files: Stack("app", "locals { x = file("+strings.Repeat("[", 1<<20)+") }"), refusal: "app/main.tf"},
		"symlink chain": {files: Stack("app", `output "x" { value = file("../link0") }`), links: 100, refusal: "link"},
		"YAML aliases":  {files: Config(aliases + "stacks: {app: {dir: app, vars: {x: *a11}}}"), refusal: "pipeline-gen.yml"},
		"each":          {files: Config(each + "}}}"), refusal: "pipeline-gen.yml"},
		"a diamond of modules that ends in a cycle is no fault": {files: diamond},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := testkit.NewRepo(t, "ops")
			repo.Write(test.files)
			for i := range test.links {
				testkit.Must(t, os.Symlink(fmt.Sprint("link", i+1), filepath.Join(repo.Dir, fmt.Sprint("link", i))))
			}
			repo.Commit("Start")
			cmd := testkit.NewEnv(t).Command(repo.Dir, "sh", "-ec", `ulimit -t 10; ulimit -d 500000; exec "$0" generate --all`, Binary(t))
			out, _ := cmd.CombinedOutput()
			status, want, wantStatus := cmd.ProcessState.ExitCode(), test.refusal, 1
			if want == "" {
				want, wantStatus = "Plan app", 0
			}
			if status != wantStatus || !strings.Contains(string(out), want) {
				t.Errorf("it ended with %v, and printed:\n%.2000s", cmd.ProcessState, out)
			}
			t.Logf("%.300s", out)
		})
	}
}
