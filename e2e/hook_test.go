package e2e

import (
	"encoding/pem"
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

const downloadToken = "hunter2-for-downloads"

// makePrivate moves the release to a server that wants the token. As GitHub does, it redirects each download
// to another host, which must not get the token. It returns the server's URL.
func (h *hookHost) makePrivate() string {
	storage := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			h.t.Errorf("the redirect's host got the token")
		}
		http.ServeFile(w, r, filepath.Join(h.release, r.URL.Path))
	}))
	h.t.Cleanup(storage.Close)
	const api = "/api/v3/repos/acme/deployer/releases"
	assets := map[string]string{api + "/assets/11": hookArchive, api + "/assets/12": "SHA256SUMS"}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, isPlain := strings.CutPrefix(r.URL.Path, "/mirror/"+hookTag+"/")
		switch {
		case r.Header.Get("Authorization") != "Bearer "+downloadToken:
			http.NotFound(w, r)
		case r.URL.Path == api+"/tags/"+hookTag:
			fmt.Fprintf(w, `{"url":"%[1]s/7","name":"SHA256SUMS","assets":[{"url":"%[1]s/assets/10","name":"%[2]s.sig"},
  {
    "url": "%[1]s/assets/11",
    "name": "%[2]s",
    "uploader": {"url": "/users/robot"}
  },{"url":"%[1]s/assets/12","id":12,"name":"SHA256SUMS"}],"body":"a, \"name\": \"SHA256SUMS\""}`, "https://"+r.Host+api, hookArchive)
		case isPlain:
			http.Redirect(w, r, storage.URL+"/"+name, http.StatusFound)
		case assets[r.URL.Path] != "" && r.Header.Get("Accept") == "application/octet-stream":
			http.Redirect(w, r, storage.URL+"/"+assets[r.URL.Path], http.StatusFound)
		default:
			http.NotFound(w, r)
		}
	}))
	h.t.Cleanup(server.Close)
	testkit.WriteFiles(h.t, h.env["HOME"], Files{
		"ca.pem":  string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
		".curlrc": "verbose\nlocation-trusted\n",
	})
	h.env["CURL_CA_BUNDLE"] = filepath.Join(h.env["HOME"], "ca.pem")
	h.plugin.Git("remote", "set-url", "origin", server.URL+"/acme/deployer.git")
	return server.URL
}

func TestHookDownloadsAPrivateRelease(t *testing.T) {
	for _, from := range []string{"GitHub", "a mirror"} {
		t.Run(from, func(t *testing.T) {
			h := newHookHost(t)
			if url := h.makePrivate(); from == "a mirror" {
				h.env["BUILDKITE_PLUGIN_DEPLOYER_DOWNLOAD_URL"] = url + "/mirror"
			}
			h.limitPath(nil)
			h.run(false).Want("404", "PIPELINE_GEN_DOWNLOAD_TOKEN")
			h.env["PIPELINE_GEN_DOWNLOAD_TOKEN"], h.env["SHELLOPTS"] = downloadToken, "xtrace"
			h.run(true).Want("ran v1.2.3 plugin").WantNo(downloadToken)
		})
	}
}

func TestHookGivesItsTokenOnlyToCurlsInput(t *testing.T) {
	h := newHookHost(t)
	// This curl reaches no server. Each program shows its arguments and its variables.
	const show = "#!/bin/sh\necho \"$*\"; export -p\n"
	h.limitPath(Files{"curl": show + "exit 22\n", "mine": show})
	h.env["PIPELINE_GEN_DOWNLOAD_TOKEN"], h.env["SHELLOPTS"] = downloadToken, "allexport"
	h.plugin.Git("remote", "set-url", "origin", "git@github.com:acme/deployer.git")
	h.run(false).Want("--header @-", " https://api.github.com/repos/acme/deployer/releases/tags/v1.2.3").WantNo(downloadToken)

	h.env["BUILDKITE_PLUGIN_DEPLOYER_DOWNLOAD_URL"] = h.url
	h.run(false).Want("not on https").WantNo("--header @-", downloadToken)

	h.env["BUILDKITE_PLUGIN_DEPLOYER_BINARY"] = "mine"
	h.run(true).Want("plugin").WantNo(downloadToken)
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
