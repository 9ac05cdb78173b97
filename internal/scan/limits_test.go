package scan_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pipeline-gen/internal/gitrepo"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/testkit"
)

func TestPastALimitComesARefusal(t *testing.T) {
	base := tree{"s/main.tf": backend("s")}
	expectRefusal(t, base.with(tree{"s/big.tf": strings.Repeat("#", gitrepo.MaxFileSize+1)}), "s/big.tf cannot be read: it is larger than the limit of 8 MiB")
	expectRefusal(t, base.with(tree{"s/deep.tf": "a = " + strings.Repeat("[", 100_000)}), "s/deep.tf cannot be read: it is nested more than 1000 levels deep")
	expectRefusal(t, base.with(tree{"s/odd.tf": strings.Repeat("(", 2<<20)}), "larger than the limit of 1 MiB for such a file")
	expectRefusal(t, base.with(tree{"s/a.tf": link + "b.tf", "s/b.tf": link + "a.tf"}), "more than 40 symlinks, or in a circle")
	expectRefusal(t, base.with(tree{strings.Repeat("d/", 201) + "x": ""}), "more than 200 directories deep")
}

func TestLargeDataIsNoReasonToRefuse(t *testing.T) {
	expectSelections(t, tree{
		"s/main.tf":   backend("s") + output(`templatefile("../data.json", {})`),
		"data.json":   strings.Repeat(" ", gitrepo.MaxFileSize+1),
		"s/deep.json": `{"builders":` + strings.Repeat("[", 5000),
	}, map[string]string{"s/deep.json": "s"})
}

// Each of these would take 2^30 steps, or for ever, if it were followed path by path.
func TestNothingExplodes(t *testing.T) {
	files := tree{
		"cycle/main.tf": backend("cycle") + call("../a", `p = "../leaf"`), "a/main.tf": call("../b", `p = "${var.p}x"`) + output("file(var.p)"), "b/main.tf": call("../a", "p = var.p"),
		"diamond/main.tf":   backend("diamond") + call("../l0", `p = "../leaf"`),
		"l30/main.tf":       output("file(var.p)"),
		"r30/main.tf":       "",
		"links/main.tf":     backend("links"),
		"links/down":        link + "../d0",
		"links/self":        link + ".",
		"d30/leaf":          link + "../leaf",
		"templates/main.tf": backend("templates") + output(`templatefile("t", {})`),
		"templates/t":       `${templatefile("t", {})}${file("../leaf")}`,
		"leaf":              "",
	}
	locals := "locals {\n  list0 = [\"../leaf\"]\n  text0 = var.x ? \"a\" : \"b\"\n  self = local.self\n"
	for i := range 30 {
		next := call(fmt.Sprint("../l", i+1), "p = var.p") + call(fmt.Sprint("../r", i+1), "p = var.p")
		files[fmt.Sprintf("l%d/main.tf", i)], files[fmt.Sprintf("r%d/main.tf", i)] = next, next
		files[fmt.Sprintf("d%d/a", i)], files[fmt.Sprintf("d%d/b", i)] = fmt.Sprint(link, "../d", i+1), fmt.Sprint(link, "../d", i+1)
		locals += fmt.Sprintf("  list%d = [local.list%d, local.list%[2]d]\n  text%[1]d = \"${local.text%[2]d}${local.text%[2]d}\"\n", i+1, i)
	}
	loops := strings.Repeat("[for x in [1, 2] : ", 30) + `file("../leaf")` + strings.Repeat("]", 30)
	files["values/main.tf"] = backend("values") + locals + "}\n" + output(`[file(local.text30), file(local.self), file(flatten(local.list30)[0]), `+loops+`]`)
	expectSelections(t, files, map[string]string{"leaf": "cycle diamond links templates values"})
}

// runaway has locals that stay small, but take over a hundred million steps to work out.
var runaway = func() string {
	var keys strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&keys, "k%d = %[1]d\n", i)
	}
	merges := strings.Repeat("merge({ (key) = 1 }, local.keys).k1, ", 30)
	return "locals {\n keys = {\n" + keys.String() + "}\n rounds = [for key, _ in local.keys : [" + merges + "]]\n work = local.rounds[0][0]\n}\n"
}()

func deepLocals() string {
	var locals strings.Builder
	for i := range 200 {
		fmt.Fprintf(&locals, "l%d = %slocal.l%d%s\n", i, strings.Repeat("(", 80), i+1, strings.Repeat(")", 80))
	}
	return "locals {\n" + locals.String() + "l200 = \"../seed.sh\"\n}\n"
}

func TestWorkIsBounded(t *testing.T) {
	after := `
data "terraform_remote_state" "net" {
  backend = "s3"
  config  = { bucket = "acme", key = lower("NET") }
}
locals { later = file("${path.module}/../later") }
`
	files := tree{
		"s/main.tf": output(`file("../${local.work}.txt")`) + after + runaway + backend("s"), "net/main.tf": backend("net"),
		"i/i.pkr.hcl": template("i", shell("${local.work}.sh")+shell("../later")) + runaway, "later": "", "other": "",
	}
	g := graphOf(t, files)
	expectWarnings(t, slices.DeleteFunc(g.Warnings, func(w notice.Warning) bool { return w.Kind != notice.TooLarge }),
		"s: o value at s/main.tf:2 is too large to follow", "i: shell script at i/i.pkr.hcl:6 is too large to follow")
	expectSelections(t, files, map[string]string{"other": "image:i s"})
	s := g.Stack("s")
	expect(t, "the state and needs, read after the bound", append(s.Needs, s.State), []string{"net", "s3://acme/s"})
	expect(t, "a file, read after the bound", slices.ContainsFunc(s.Inputs, func(input graph.Input) bool { return input.Path == "later" }), true)
}

func TestALimitNeverReadsAsNoChange(t *testing.T) {
	command := func(lines int) string {
		return "resource \"terraform_data\" \"a\" {\n provisioner \"local-exec\" {\n command = <<E\nbash ${path.module}/../seed.sh\n" + strings.Repeat("echo "+strings.Repeat("more work ", 600)+"\n", lines) + "E\n}\n}\n"
	}
	var entries strings.Builder
	for i := range 21_000 {
		fmt.Fprintf(&entries, "k%d = \"v\"\n", i)
	}
	for name, test := range map[string]struct {
		files tree
		// followed says that the path is found, so that no other change need select.
		followed bool
	}{
		"a long command":                       {tree{"s/a.tf": command(2)}, true},
		"a huge command":                       {tree{"s/a.tf": command(200)}, false},
		"a huge map":                           {tree{"s/a.tf": "locals {\n m = {\n script = \"../seed.sh\"\n" + entries.String() + "}\n}\n" + output("file(local.m.script)")}, true},
		"runaway work":                         {tree{"s/a.tf": runaway + output(`file("${local.work}../seed.sh")`)}, false},
		"runaway work that cannot name a file": {tree{"s/a.tf": runaway + output(`file("../seed.sh${jsonencode(local.rounds) == "" ? "" : ""}")`)}, true},
		"a chain of deep locals":               {tree{"s/a.tf": deepLocals() + output("file(local.l0)")}, false},
		"a huge template": {tree{
			"s/a.tf": output(`templatefile("t", {})`), "s/t": `${file("../seed.sh")}` + strings.Repeat(" ", gitrepo.MaxFileSize),
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			files := test.files.with(tree{"s/main.tf": backend("s"), "seed.sh": "", "other": ""})
			if test.followed {
				expectSelections(t, files, map[string]string{"seed.sh": "s", "other": ""})
				return
			}
			expectSelections(t, files, map[string]string{"seed.sh": "s"})
			expectWarnings(t, graphOf(t, files).Warnings[:1], "is too large to follow")
			expectSelections(t, files.with(tree{configFile: "stacks: {s: {inputs: [seed.sh]}}"}), map[string]string{"seed.sh": "s", "other": ""})
		})
	}
}

func TestACancelStopsAScan(t *testing.T) {
	work := testkit.NewRepo(t, "ops")
	work.Write(tree{"s/main.tf": backend("s")})
	work.Commit("first")
	ctx, cancel := context.WithCancel(t.Context())
	repo, err := gitrepo.Open(ctx, work.Dir)
	testkit.Must(t, err)
	defer repo.Close()
	snapshot, err := repo.Snapshot(ctx, "HEAD")
	testkit.Must(t, err)
	p := project(t, snapshot)
	cancel()
	_, err = p.Graph()
	expect(t, "canceled", errors.Is(err, context.Canceled), true)
}
