package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"pipeline-gen/internal/testkit"
)

const (
	thisPlatform = runtime.GOOS + "_" + runtime.GOARCH
	hookTag      = "v1.2.3"
	hookArchive  = "pipeline-gen_" + hookTag + "_" + thisPlatform + ".tar.gz"
)

// tinyProgram stands where the product does, so that the hook's and the release's scripts run in a second.
var tinyProgram = Files{
	"go.mod":                   "module pipeline-gen\n\ngo 1.26\n",
	"go.sum":                   "",
	"internal/cli/cli.go":      "package cli\n\nvar version string\n\nfunc Version() string { return version }\n",
	"cmd/pipeline-gen/main.go": `package main; import ("os"; "pipeline-gen/internal/cli"); func main() { println("ran", cli.Version(), os.Args[1]) }`,
}

// goEnv lets a hermetic environment use the Go caches, and no network.
func goEnv(t *testing.T) Env {
	t.Helper()
	env := Env{"GOPROXY": "off", "GOTOOLCHAIN": "local"}
	host := Env{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		host[name] = value
	}
	for _, name := range []string{"GOCACHE", "GOMODCACHE"} {
		env[name] = host.Run(t, "", "go", "env", name)
	}
	return env
}

// hookHost is an agent's host, with the plugin checked out and its release on a web server.
type hookHost struct {
	t        testing.TB
	plugin   *testkit.Repo
	env      Env
	release  string
	url      string
	requests atomic.Int64
}

func newHookHost(t *testing.T) *hookHost {
	t.Helper()
	t.Parallel()
	site := testkit.TempDir(t)
	h := &hookHost{t: t, plugin: PluginRepo(t, "deployer", "scripts"), release: filepath.Join(site, "acme/deployer/releases/download", hookTag)}
	h.env = testkit.NewEnv(t, "curl", "go").With(goEnv(t), Env{"BUILDKITE_PLUGIN_NAME": "DEPLOYER", "BUILDKITE_PLUGINS_PATH": testkit.TempDir(t)})
	h.plugin.Write(tinyProgram)
	h.plugin.Commit("A program")
	h.plugin.Git("tag", hookTag)
	h.env.With(Env{"DIST": h.release, "PLATFORMS": thisPlatform}).Run(t, h.plugin.Dir, "scripts/dist")

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.requests.Add(1)
		http.FileServer(http.Dir(site)).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	h.url = server.URL
	h.plugin.Git("remote", "add", "origin", h.url+"/acme/deployer.git")
	return h
}

// run sources the hook from elsewhere, as the agent does.
func (h *hookHost) run(wantSuccess bool) Text {
	h.t.Helper()
	out, err := h.env.Command("/", "bash", "-c", `. "$1"`, "wrapper", filepath.Join(h.plugin.Dir, "hooks", "command")).CombinedOutput()
	if (err == nil) != wantSuccess {
		h.t.Errorf("the hook ended with %v:\n%s", err, out)
	}
	return Text{h.t, "the hook's output", string(out)}
}

// cached returns the files in the hook's cache, those left in staging too.
func (h *hookHost) cached() []string {
	files, err := filepath.Glob(filepath.Join(h.env["BUILDKITE_PLUGINS_PATH"], "*", "*", "*", "*"))
	testkit.Must(h.t, err)
	return files
}

// limitPath leaves on PATH only what the hook needs to download, and the given programs.
func (h *hookHost) limitPath(programs Files) {
	dir := testkit.TempDir(h.t)
	testkit.WriteFiles(h.t, dir, programs)
	for _, name := range strings.Fields("awk bash curl cut dirname git gzip mkdir mktemp mv rm sed sha256sum shasum tar tr uname") {
		if cmd := h.env.Command("", name); cmd.Err == nil && programs[name] == "" {
			testkit.Must(h.t, os.Symlink(cmd.Path, filepath.Join(dir, name)))
		}
	}
	h.env["PATH"] = dir
}

func TestHookDownloadsAReleaseOnceAndNeedsNoGo(t *testing.T) {
	h := newHookHost(t)
	h.limitPath(nil)
	h.run(true).Want("downloading", "ran v1.2.3 plugin")
	h.run(true).Want("ran v1.2.3 plugin").WantNo("downloading")
	if got := h.requests.Load(); got != 2 {
		t.Errorf("%d requests, want one for the archive and one for the checksums", got)
	}

	testkit.Must(t, os.WriteFile(h.cached()[0], []byte("#!/bin/sh\necho damaged\n"), 0o755))
	h.run(true).Want("downloading", "ran v1.2.3 plugin").WantNo("damaged")
}

func TestHookNeverRunsWhatItCannotVerify(t *testing.T) {
	for name, test := range map[string]struct {
		damage func(release string) error
		want   string
	}{
		"changed archive": {func(release string) error { return os.Truncate(filepath.Join(release, hookArchive), 1000) }, "has the checksum"},
		"not listed":      {func(release string) error { return os.Truncate(filepath.Join(release, "SHA256SUMS"), 0) }, "lists none"},
		"no checksums":    {func(release string) error { return os.Remove(filepath.Join(release, "SHA256SUMS")) }, "has no SHA256SUMS"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHookHost(t)
			testkit.Must(t, test.damage(h.release))
			h.run(false).Want(test.want, "was not run").WantNo("ran v1", "building")
			if left := h.cached(); len(left) > 0 {
				t.Errorf("the cache holds %v", left)
			}
		})
	}
}

func TestHookTakesTheDownloadURLOption(t *testing.T) {
	h := newHookHost(t)
	h.plugin.Git("remote", "set-url", "origin", "file:///srv/deployer")
	h.env["BUILDKITE_PLUGIN_DEPLOYER_DOWNLOAD_URL"] = h.url + "/acme/deployer/releases/download/"
	h.run(true).Want("downloading", "ran v1.2.3 plugin").WantNo("building")
}

func TestHookFindsReleasesFromAnyRemote(t *testing.T) {
	h := newHookHost(t)
	h.limitPath(Files{"curl": "#!/bin/sh\necho \"asked for $*\"\nexit 22\n"})
	for _, remote := range []string{
		"git@git.example:acme/deployer.git",
		"ssh://git@git.example:2222/acme/deployer",
		"https://robot:hunter2@git.example/acme/deployer.git/",
	} {
		h.plugin.Git("remote", "set-url", "origin", remote)
		h.run(false).Want(" https://git.example/acme/deployer/releases/download/v1.2.3/"+hookArchive, "no Go", "binary option").WantNo("hunter2")
	}
}

func TestHookBuildsEachOtherCommitOnceForAllAgentsOfAHost(t *testing.T) {
	h := newHookHost(t)
	h.env["GOOS"] = "plan9"
	for range 2 {
		want := "ran " + h.plugin.Commit("Move on")[:7]
		var agents sync.WaitGroup
		for range 3 {
			agents.Go(func() { h.run(true).Want(want) })
		}
		agents.Wait()
		h.run(true).Want(want).WantNo("building")
	}
	if len(h.cached()) != 2 || h.requests.Load() != 0 {
		t.Errorf("the cache holds %v, after %d requests", h.cached(), h.requests.Load())
	}
}

func TestHookBuildsWhenItsTagHasNoRelease(t *testing.T) {
	h := newHookHost(t)
	testkit.Must(t, os.RemoveAll(h.release))
	h.run(true).Want("building", "ran v1.2.3 plugin")
}

func TestVendoredHookIgnoresTheRepositoryAroundIt(t *testing.T) {
	h := newHookHost(t)
	vendored := filepath.Join(h.plugin.Dir, "vendored")
	testkit.Must(t, os.CopyFS(vendored, os.DirFS(PluginRepo(t, "copy", "scripts").Dir)))
	testkit.Must(t, os.RemoveAll(filepath.Join(vendored, ".git")))
	h.plugin.Dir = vendored
	h.plugin.Write(tinyProgram)
	h.run(true).Want("ran vendored plugin").WantNo("downloading")
	h.plugin.Replace("cmd/pipeline-gen/main.go", `"ran"`, `"edited"`)
	h.run(true).Want("edited vendored plugin")
}

func TestHookBecomesTheBinaryThatItsOptionNames(t *testing.T) {
	h := newHookHost(t)
	h.limitPath(Files{"mine": "#!/bin/sh\necho \"parent=$PPID $*\"\n"})
	h.env["BUILDKITE_PLUGIN_DEPLOYER_BINARY"] = "mine"
	h.run(true).Want(fmt.Sprintf("parent=%d plugin", os.Getpid()))
	h.env["BUILDKITE_PLUGIN_DEPLOYER_BINARY"] = "absent"
	h.run(false).Want("absent", "remove the option")
}

func TestReleasesAreReproducible(t *testing.T) {
	h := newHookHost(t)
	elsewhere := h.plugin.Clone()
	h.env.With(Env{"PLATFORMS": thisPlatform, "TZ": "Asia/Tokyo"}).Run(t, elsewhere.Dir, "sh", "-c", "umask 077; scripts/dist")
	Text{t, "SHA256SUMS", testkit.ReadFile(t, elsewhere.Dir, "dist", "SHA256SUMS")}.Want(hookArchive, testkit.ReadFile(t, h.release, "SHA256SUMS"))
}
