package config

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

func load(text string) (*Config, error) {
	return loadFrom(fstest.MapFS{DefaultFile: {Data: []byte(text)}})
}

func mustLoad(t testing.TB, text string) *Config {
	t.Helper()
	c, err := load(text)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	// Entries are compared through what they resolve to.
	if diff := cmp.Diff(want, got, cmp.Transformer("resolved", resolved)); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func resolved(c *Config) map[string]any {
	all := map[string]any{"top": []any{c.Project, c.DeployBranch, c.Ignore, c.MaxParallel, c.PlansInClear, c.MinFreeSpace, c.Steps}}
	for _, name := range append(c.DeclaredStacks(), "stacks/iam", "other") {
		all["stack "+name] = c.Stack(name)
	}
	for _, name := range append(c.DeclaredImages(), "other") {
		all["image "+name] = c.Image(name)
	}
	return all
}

func TestDefaults(t *testing.T) {
	none, err := loadFrom(fstest.MapFS{})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "file", none.File, "")
	expect(t, "min_free_space", none.MinFreeSpace, 1e9)
	expect(t, "image", none.Image("web"), Image{})
	expect(t, "stack", none.Stack("web"), Stack{
		Binary: "terraform", ApplyStep: ApplyOnChange, Approval: ApprovalAlways, PlanDetail: DetailFull, LockTimeout: "5m",
	})
	for _, empty := range []string{"", "\n", "# nothing yet\n", "---\n", "{}", "\uFEFF", "images:\nstacks:\n  other:\nsteps:\nproject:\n"} {
		expect(t, "empty file "+empty, mustLoad(t, empty), none)
	}
}

func TestTopLevelKeys(t *testing.T) {
	c := mustLoad(t, "project: 2024\ndeploy_branch: refs/heads/trunk\nignore: sandbox/**\nmax_parallel: 4\nplan_encryption: off\nmin_free_space: 0\n")
	expect(t, "config", c, &Config{Project: "2024", DeployBranch: "trunk", Ignore: []string{"sandbox/**"}, MaxParallel: 4, PlansInClear: true})
	for text, want := range map[string]uint64{"500MB": 500e6, "2GiB": 2 << 30, "1.5 gb": 1.5e9, "10G": 10e9, `"0"`: 0} {
		expect(t, text, mustLoad(t, "min_free_space: "+text).MinFreeSpace, want)
	}
}

func TestFileNames(t *testing.T) {
	file := &fstest.MapFile{Data: []byte("project: ops")}
	c, err := loadFrom(fstest.MapFS{alternateFile: file})
	if err != nil || c.File != alternateFile || c.Project != "ops" {
		t.Errorf(".yaml gave %+v, %v", c, err)
	}
	if _, err := loadFrom(fstest.MapFS{DefaultFile: file, alternateFile: file}); err == nil || !strings.Contains(err.Error(), "both") {
		t.Errorf("two files gave %v", err)
	}
}

type unreadableFS struct{}

func (unreadableFS) Open(string) (fs.File, error) { return nil, fs.ErrPermission }

func TestAnUnreadableFileIsNotAMissingOne(t *testing.T) {
	if _, err := loadFrom(unreadableFS{}); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("got %v", err)
	}
	if _, err := loadFrom(fstest.MapFS{DefaultFile + "/inner": {}}); err == nil {
		t.Error("a directory in the file's place was taken for no file")
	}
}

func TestSavedAnyWay(t *testing.T) {
	clean := readFile(t, "testdata/example.yml") + "# café 🚀\n"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) string {
		text, err := unicode.UTF16(order, mark).NewEncoder().String(crlf)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	replace := func(pairs ...string) string {
		for i := 0; i < len(pairs); i += 2 {
			if !strings.Contains(clean, pairs[i]) {
				t.Fatalf("the example has no %q", pairs[i])
			}
		}
		return strings.NewReplacer(pairs...).Replace(clean)
	}
	for name, text := range map[string]string{
		"CRLF":                 crlf,
		"byte order mark":      "\uFEFF" + clean,
		"UTF-16LE":             utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":             utf16(unicode.BigEndian, unicode.UseBOM),
		"document markers":     "---\n" + clean + "---\n",
		"one value for a list": replace("[make assets]", "make assets", "[web-staging]", "web-staging", `["sandbox/**"]`, "sandbox/**"),
		"dots and slashes":     replace("dir: stacks/web", "dir: ./stacks//web/", "stacks/iam:", "./stacks/iam/:", "!ansible", "!./ansible"),
		"backslashes":          replace("template: images/web", `template: .\images\web\`, "[stacks/network]", `[stacks\network]`),
		"yes for true":         replace("manual: true", "manual: Yes"),
		"anchors and merge keys": "x-a: &a {manual: true, binary: wrong}\nx-b: &b {manual: false}\nx-tofu: &tofu tofu\n" +
			replace("{manual: true}", "{binary: *tofu, <<: [*a, *b]}"),
	} {
		t.Run(name, func(t *testing.T) { expect(t, name, mustLoad(t, text), mustLoad(t, clean)) })
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(readFile(f, "testdata/example.yml"))
	f.Add("\xff\xfea\x00:\x00")
	f.Add("x-a: &a [*a]")
	f.Add("x-a: &a {dir: a}\nstacks: {'a{b}': {<<: *a, each: {b: [1, 2]}, vars: {n: 1.10, m: [~, {k: 0x1}]}}}")
	for _, mistake := range mistakes {
		f.Add(mistake.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c, err := load(text)
		if err != nil {
			if !strings.Contains(err.Error(), DefaultFile) {
				t.Fatalf("the error does not name the file: %v", err)
			}
			return
		}
		for _, name := range c.DeclaredStacks() {
			if dir := c.Stack(name).Dir; dir == "" || strings.HasPrefix(dir, "/") || strings.Contains(dir, `\`) {
				t.Fatalf("stack %q has the directory %q", name, dir)
			}
			if retry, _ := MergeSteps(StepApply, c.Steps, c.Stack(name).Steps)["retry"].(values); retry["automatic"] != nil {
				t.Fatalf("the apply of %q is retried automatically", name)
			}
		}
		for _, name := range c.DeclaredImages() {
			if c.Image(name).Template == "" {
				t.Fatalf("image %q has no template", name)
			}
		}
		c.Unmatched([]string{"web"}, []string{"stacks/web"})
	})
}

func loadFrom(fsys fs.FS) (*Config, error) {
	file, content, err := Read(func(name string) ([]byte, error) { return fs.ReadFile(fsys, name) })
	if err != nil {
		return nil, err
	}
	return Parse(file, content, nil)
}
