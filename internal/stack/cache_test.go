package stack

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"pipeline-gen/internal/testkit"
)

func TestAStackWithNoLockFileUsesTheProviderCache(t *testing.T) {
	withBothTools(t, func(t *testing.T, binary string) {
		b := newBench(t, "terraform {\n required_providers {\n toy = { source = \"example.com/acme/toy\" }\n }\n}")
		b.stack.Settings.Binary = binary
		cache, platform := testkit.TempDir(t), runtime.GOOS+"_"+runtime.GOARCH
		t.Setenv("TF_PLUGIN_CACHE_DIR", cache)
		t.Setenv("TF_CLI_CONFIG_FILE", filepath.Join(b.scratch, "terraform.rc"))
		testkit.WriteFiles(t, b.scratch, files{"terraform.rc": fmt.Sprintf("provider_installation {\n filesystem_mirror { path = \"%s/mirror\" }\n}\n", b.scratch)})
		program := func(release string) string {
			return fmt.Sprintf("example.com/acme/toy/%s/%s/terraform-provider-toy_v%[1]s", release, platform)
		}
		write := func(dir, release, content string) {
			testkit.WriteFiles(t, dir, files{program(release): content})
			testkit.Must(t, os.Chmod(filepath.Join(dir, program(release)), 0o755))
		}
		var start Start
		wantInit := func(want string) {
			t.Helper()
			b.log.text.Reset()
			testkit.Must(t, b.checkout().inSession(t.Context(), b.stack, nil, func(run *session) error {
				return run.initialised(t.Context(), start, func() error { return nil })
			}))
			if log := b.log.text.String(); !strings.Contains(log, want) {
				t.Errorf("%q is missing from:\n%s", want, log)
			}
			b.wantCleanCheckout()
		}
		mirror := filepath.Join(b.scratch, "mirror")
		write(mirror, "1.0.0", "one")
		wantInit("Installing example.com/acme/toy v1.0.0")
		wantInit("Using example.com/acme/toy v1.0.0 from the shared cache")

		t.Log("A new release is taken, as with no cache")
		write(mirror, "2.0.0", "two")
		wantInit("Installing example.com/acme/toy v2.0.0")

		t.Log("A cached copy that has changed is not used")
		testkit.Must(t, os.RemoveAll(filepath.Join(cache, filepath.Dir(program("2.0.0")))))
		write(cache, "2.0.0", "damaged")
		wantInit("Installing example.com/acme/toy v2.0.0")

		t.Log("So it is in a preview of a workspace that does not exist")
		write(mirror, "3.0.0", "three")
		b.stack.Settings.Workspace, start.ReadOnly = "new", true
		wantInit("Installing example.com/acme/toy v3.0.0")

		t.Log("The stack's own lock file is obeyed")
		b.files["app/"+lockFile] = "provider \"example.com/acme/toy\" {\n version = \"1.0.0\"\n}\n"
		wantInit("example.com/acme/toy v1.0.0")
	})
}

func TestReadingTheStateHashesNoProvider(t *testing.T) {
	withBothTools(t, func(t *testing.T, binary string) {
		b := newBench(t, "terraform {\n required_providers {\n toy = { source = \"example.com/acme/toy\" }\n }\n}")
		b.stack.Settings.Binary = binary
		t.Setenv("TF_CLI_CONFIG_FILE", filepath.Join(b.scratch, "terraform.rc"))
		program := fmt.Sprintf("mirror/example.com/acme/toy/1.0.0/%s_%s/terraform-provider-toy_v1.0.0", runtime.GOOS, runtime.GOARCH)
		testkit.WriteFiles(t, b.scratch, files{
			program:        "#!/bin/sh",
			"terraform.rc": fmt.Sprintf("provider_installation {\n filesystem_mirror { path = \"%s/mirror\" }\n}\n", b.scratch),
		})
		testkit.Must(t, b.checkout().inSession(t.Context(), b.stack, nil, func(run *session) error {
			return run.initialised(t.Context(), Start{}, func() error {
				// A hash would now differ from the lock file's.
				installed, _ := filepath.Glob(run.inWorkdir(run.dataDir, "providers/example.com/acme/toy/*/*/terraform-provider-*"))
				if len(installed) != 1 {
					return fmt.Errorf("init has installed %q", installed)
				}
				testkit.Must(t, os.WriteFile(installed[0], []byte("#!/bin/other"), 0o755))
				_, err := run.tf.PullState(t.Context())
				return err
			})
		}))
	})
}
