package scan_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"pipeline-gen/internal/gitrepo"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/scan"
	"pipeline-gen/internal/testkit"
)

// tree maps paths to contents. A content may start with one of the prefixes below.
type tree map[string]string

const (
	link      = "symlink to "
	runnable  = "executable "
	submodule = "submodule at "
	// deleted, as an edit, removes the path.
	deleted    = "(deleted)"
	configFile = ".buildkite/pipeline-gen.yml"
)

func (base tree) with(edits tree) tree {
	edited := maps.Clone(base)
	maps.Copy(edited, edits)
	maps.DeleteFunc(edited, func(_, content string) bool { return content == deleted })
	return edited
}

// touch changes a file, or adds it, without changing what its code means.
func (base tree) touch(name string) tree { return base.with(tree{name: base[name] + "\n"}) }

// snapshots commits each tree with one run of git.
func snapshots(t testing.TB, trees ...tree) []*gitrepo.Snapshot {
	t.Helper()
	var stream strings.Builder
	for i, files := range trees {
		fmt.Fprintf(&stream, "commit refs/heads/main\nmark :%d\ncommitter A <a@example.com> 1700000000 +0000\ndata 0\ndeleteall\n", i+1)
		for name, content := range files {
			mode := "100644"
			if id, is := strings.CutPrefix(content, submodule); is {
				fmt.Fprintf(&stream, "M 160000 %s %s\n", strings.Repeat(id, 40), name)
				continue
			} else if target, is := strings.CutPrefix(content, link); is {
				mode, content = "120000", target
			} else if script, is := strings.CutPrefix(content, runnable); is {
				mode, content = "100755", script
			}
			fmt.Fprintf(&stream, "M %s inline %s\ndata %d\n%s\n", mode, name, len(content), content)
		}
	}
	dir, env := t.TempDir(), testkit.NewEnv(t, "git")
	env.Run(t, dir, "git", "init", "-q", "--template=")
	cmd := env.Command(dir, "git", "-c", "fastimport.unpackLimit=0", "fast-import", "--quiet", "--export-marks=marks")
	cmd.Stdin = strings.NewReader(stream.String())
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("git fast-import: %v\n%s", err, out)
	}
	repo, err := gitrepo.Open(t.Context(), dir)
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, repo.Close()) })
	result := make([]*gitrepo.Snapshot, len(trees))
	for line := range strings.Lines(testkit.ReadFile(t, filepath.Join(dir, "marks"))) {
		var mark int
		var id string
		_, err := fmt.Sscanf(line, ":%d %s", &mark, &id)
		testkit.Must(t, err)
		result[mark-1], err = repo.Snapshot(t.Context(), id)
		testkit.Must(t, err)
	}
	return result
}

func project(t testing.TB, snapshot *gitrepo.Snapshot) *scan.Project {
	t.Helper()
	p, err := scan.Open(snapshot, "")
	testkit.Must(t, err)
	return p
}

func graphOf(t *testing.T, files tree) *graph.Graph {
	t.Helper()
	g, err := project(t, snapshots(t, files)[0]).Graph()
	testkit.Must(t, err)
	return g
}

func compare(t *testing.T, base, head *gitrepo.Snapshot) graph.Delta {
	t.Helper()
	delta, err := project(t, head).Compare(base)
	testkit.Must(t, err)
	return delta
}

func deltaOf(t *testing.T, base, head tree) graph.Delta {
	t.Helper()
	both := snapshots(t, base, head)
	return compare(t, both[0], both[1])
}

// selected lists a delta's images, as "image:web", and then its stacks.
func selected(delta graph.Delta) string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(delta.Images)) {
		names = append(names, "image:"+name)
	}
	return strings.Join(append(names, slices.Sorted(maps.Keys(delta.Stacks))...), " ")
}

// expectSelections touches each path in turn, and checks what that selects.
func expectSelections(t *testing.T, base tree, want map[string]string) {
	t.Helper()
	names, trees := slices.Sorted(maps.Keys(want)), []tree{base}
	for _, name := range names {
		trees = append(trees, base.touch(name))
	}
	commits := snapshots(t, trees...)
	// The base is read once for all the undoings, as a deploy build reads its commit once for all its comparisons.
	undone := project(t, commits[0])
	for i, name := range names {
		expect(t, "touching "+name, selected(compare(t, commits[0], commits[i+1])), want[name])
		delta, err := undone.Compare(commits[i+1])
		testkit.Must(t, err)
		expect(t, "undoing "+name, selected(delta), want[name])
	}
}

// byText compares reasons and warnings as a reader would.
var byText = cmp.Options{cmpopts.IgnoreFields(notice.Reason{}, "Kind"), cmpopts.IgnoreFields(notice.Warning{}, "Kind")}

func reasons(texts map[string][]string) map[string][]notice.Reason {
	typed := map[string][]notice.Reason{}
	for name, lines := range texts {
		typed[name] = notice.Stored(lines...)
	}
	return typed
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), byText, cmpopts.IgnoreFields(graph.Stack{}, "Watches", "Versions")); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// expectWarnings wants one warning for each text, holding that text.
func expectWarnings(t *testing.T, warnings []notice.Warning, want ...string) {
	t.Helper()
	for _, text := range want {
		if !slices.ContainsFunc(warnings, func(w notice.Warning) bool { return strings.Contains(w.Text, text) }) {
			t.Errorf("no warning holds %q", text)
		}
	}
	if len(warnings) != len(want) || t.Failed() {
		t.Errorf("want %d warnings, got %d: %v", len(want), len(warnings), warnings)
	}
}

func expectRefusal(t *testing.T, files tree, want string) {
	t.Helper()
	_, err := project(t, snapshots(t, files)[0]).Graph()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

func backend(key string) string {
	return fmt.Sprintf("terraform {\n  backend \"s3\" {\n    bucket = \"acme\"\n    key = %q\n  }\n}\n", key)
}

func call(source string, arguments ...string) string {
	return fmt.Sprintf("module %q {\n  source = %q\n%s\n}\n", strings.NewReplacer(".", "", "/", "_").Replace(source), source, strings.Join(arguments, "\n"))
}

func output(expression string) string { return "output \"o\" {\n  value = " + expression + "\n}\n" }

// template returns a Packer template whose build block also holds steps.
func template(name, steps string) string {
	return fmt.Sprintf("source \"amazon-ebs\" %q {\n  ami_name = \"%s-{{timestamp}}\"\n}\nbuild {\n  sources = [\"source.amazon-ebs.%s\"]\n%s\n}\n", name, name, name, steps)
}

func shell(script string) string {
	return fmt.Sprintf("provisioner \"shell\" { script = %q }\n", script)
}

// checkout returns snapshots of a work tree's commits.
func checkout(t *testing.T, work *testkit.Repo, revs ...string) []*gitrepo.Snapshot {
	t.Helper()
	repo, err := gitrepo.Open(t.Context(), work.Dir)
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, repo.Close()) })
	result := make([]*gitrepo.Snapshot, len(revs))
	for i, rev := range revs {
		result[i], err = repo.Snapshot(t.Context(), rev)
		testkit.Must(t, err)
	}
	return result
}
