package bundle

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"pipeline-gen/internal/record"
	"pipeline-gen/internal/testkit"
)

var sample = &Bundle{
	Manifest: Manifest{
		Version: 1, Project: "ops", Stack: "stacks/web", Commit: "c0ffee", Job: "job-1", Tool: "terraform 1.15.5", Workspace: "staging",
		DataDir: ".terraform", State: record.State{Lineage: "lineage", Serial: 3, Resources: 2}, Destroy: true, NoChanges: true, Checkout: "/builds/ops",
		Requires: map[string]string{"policy.json": "5ha"}, Vars: map[string]string{"ami": "ami-1"},
		AMIs: []record.AMI{{ID: "ami-1", Region: "us-east-1", Source: "amazon-ebs.web"}},
	},
	Plan: []byte("the plan"), Text: []byte("its text"), State: []byte("the canary in the state"),
	Files: []File{{"stacks/web/.terraform.lock.hcl", 0o644, []byte("lock")}, {"my build/é🐟.sh", 0o755, []byte("#!/bin/sh")}},
}

func parse(t testing.TB, text string) *Key {
	t.Helper()
	key, err := ParseKey(text)
	testkit.Must(t, err)
	return key
}

func newKey(t testing.TB) string {
	t.Helper()
	text, err := NewKey()
	testkit.Must(t, err)
	return text
}

func seal(t testing.TB, key *Key) []byte {
	t.Helper()
	sealed, err := key.Seal(sample)
	testkit.Must(t, err)
	return sealed
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

// The samples are what released versions stored. They must never be regenerated.
func TestVersion1OpensWhole(t *testing.T) {
	key := parse(t, testkit.ReadFile(t, "testdata/v1.key"))
	added := *sample
	added.Manifest.Variables, added.Manifest.Modules = map[string]string{"staging.tfvars": "5ha"}, map[string]string{"vpc": "5um"}
	for name, want := range map[string]*Bundle{"v1.tar.gz.age": sample, "v1.tar.gz": sample, "v1-added.txt": &added} {
		opened, err := key.Open([]byte(testkit.ReadFile(t, "testdata", name)))
		testkit.Must(t, err)
		if diff := cmp.Diff(want, opened); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestOnlyItsKeyOpensASealedBundle(t *testing.T) {
	old := newKey(t)
	sealed := seal(t, parse(t, old))
	if _, err := unpack(sealed); err == nil {
		t.Error("it opens with no key")
	}
	_, err := (*Key)(nil).Open(sealed)
	wantError(t, err, KeyVariable+" is not set")
	_, err = parse(t, newKey(t)).Open(sealed)
	wantError(t, err, "the key that the plan job had")

	rotated := "\uFEFF# created: today\r\n" + newKey(t) + "\r\n" + old + "\r\n"
	if opened, err := parse(t, rotated).Open(sealed); err != nil || !cmp.Equal(opened, sample) {
		t.Errorf("a list with the old key gave %v", err)
	}
}

func TestABadKeyIsNeverQuoted(t *testing.T) {
	_, err := ParseKey("hunter2")
	wantError(t, err, "pipeline-gen keygen")
	if strings.Contains(err.Error(), "hunter2") {
		t.Error(err)
	}
}

func TestDamageIsNoticed(t *testing.T) {
	for _, key := range []*Key{nil, parse(t, newKey(t))} {
		sealed := seal(t, key)
		flipped := bytes.Clone(sealed)
		flipped[len(flipped)-6] ^= 1
		for _, damaged := range [][]byte{sealed[:len(sealed)-3], flipped, nil, []byte("PK\x03\x04")} {
			if _, err := key.Open(damaged); err == nil {
				t.Errorf("%q opens", damaged)
			}
		}
	}
}

func archiveOf(t testing.TB, header tar.Header) []byte {
	t.Helper()
	var out bytes.Buffer
	zipper := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipper)
	testkit.Must(t, archive.WriteHeader(&header))
	testkit.Must(t, archive.Close())
	testkit.Must(t, zipper.Close())
	return out.Bytes()
}

func TestEntriesOutsideTheProjectAreRefused(t *testing.T) {
	for _, name := range []string{"files/../x", "files//etc/x", "/x", "files/a/../../x", "files/.git/hooks/x", "files/sub/.GIT/config"} {
		_, err := unpack(archiveOf(t, tar.Header{Name: name}))
		wantError(t, err, "outside the project")
	}
	_, err := unpack(archiveOf(t, tar.Header{Name: "files/link", Typeflag: tar.TypeSymlink, Linkname: ".."}))
	wantError(t, err, "not a plain file")
}

func TestWriteFollowsNoLinkOutAndCanBeUndone(t *testing.T) {
	project, outside := t.TempDir(), t.TempDir()
	testkit.WriteFiles(t, project, map[string]string{"kept": "before"})
	testkit.Must(t, os.Symlink(outside, filepath.Join(project, "link")))

	undo, err := Write(project, []File{{"kept", 0o644, []byte("after")}, {"new/file", 0o644, nil}, {"link/file", 0o644, nil}})
	wantError(t, err, "unpacking link/file")
	if escaped, _ := os.ReadDir(outside); len(escaped) > 0 || testkit.ReadFile(t, project, "kept") != "after" {
		t.Errorf("it wrote %v outside, or nothing inside", escaped)
	}
	testkit.Must(t, undo())
	if _, err := os.Stat(filepath.Join(project, "new/file")); err == nil || testkit.ReadFile(t, project, "kept") != "before" {
		t.Error("undo left its files")
	}
}

// The fuzzer mutates the archive, since it would seldom get past gzip's checksum.
func FuzzUnpack(f *testing.F) {
	for _, packed := range [][]byte{seal(f, nil), archiveOf(f, tar.Header{Name: "files/../x"})} {
		unzipper, err := gzip.NewReader(bytes.NewReader(packed))
		testkit.Must(f, err)
		var archive bytes.Buffer
		_, err = archive.ReadFrom(unzipper)
		testkit.Must(f, err)
		f.Add(archive.Bytes())
	}
	f.Fuzz(func(t *testing.T, archive []byte) {
		var packed bytes.Buffer
		zipper := gzip.NewWriter(&packed)
		_, err := zipper.Write(archive)
		testkit.Must(t, err)
		testkit.Must(t, zipper.Close())
		opened, err := unpack(packed.Bytes())
		if err != nil {
			return
		}
		for _, file := range opened.Files {
			if !filepath.IsLocal(file.Path) || file.Mode&^0o777 != 0 {
				t.Errorf("it accepted %q with mode %v", file.Path, file.Mode)
			}
		}
	})
}
