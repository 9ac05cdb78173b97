package toolchain

import (
	"testing"

	"github.com/hashicorp/go-version"

	"pipeline-gen/internal/graph"
)

func TestWhatAVersionFileSays(t *testing.T) {
	const mise = "[env]\nterraform = \"no\"\n[tools]\n\"aqua:hashicorp/terraform\" = [\"1.5.7\", \"1.4.0\"]\nopentofu = {version = \"prefix:1.9\"}\npacker = \"latest\"\nterraform-docs = \"0.1.0\"\n"
	const asdf = "terraform-docs 0.1.0\n# terraform 0.1.0\nterraform 1.5.7 1.4.0\nopentofu latest:1.9 # why\npacker 1.11.2\n"
	const aqua = "packages:\n- name: hashicorp/terraform@v1.5.7\n- name: opentofu/opentofu\n  version: v1.9.1\n"
	for _, test := range []struct{ file, text, terraform, tofu, packer string }{
		{".terraform-version", "\ufeff# why\r\n1.5.7\r\n", "1.5.7", "", ""},
		{"a/.opentofu-version", "~> 1.9", "", "~> 1.9", ""},
		{".packer-version", "1.11.2\n", "", "", "1.11.2"},
		{".tfswitchrc", "\n", "", "", ""},
		{".tfswitch.toml", `version = "1.5.7"`, "1.5.7", "", ""},
		{".tfswitch.toml", "product = \"opentofu\"\nversion = \"1.9.1\"", "", "1.9.1", ""},
		{".tool-versions", asdf, "1.5.7", "1.9", "1.11.2"},
		{".config/mise/config.toml", mise, "1.5.7", "1.9", "latest"},
		{"aqua.yaml", aqua, "v1.5.7", "v1.9.1", ""},
	} {
		for tool, want := range map[string]string{Terraform: test.terraform, Tofu: test.tofu, Packer: test.packer} {
			if got := pinIn(graph.VersionFile{Path: test.file, Text: test.text}, tool); got != want {
				t.Errorf("%s gives %s %q, want %q", test.file, tool, got, want)
			}
		}
	}
}

func TestWhichVersionsAPinTakes(t *testing.T) {
	for _, test := range []struct{ pin, fits, differs string }{
		{"v1.5.7", "1.5.7", "1.5.8"},
		{"1.10.0-rc1", "1.10.0-rc1", "1.10.0"},
		{"1.5", "1.5.9", "1.6.0"},
		{"1", "1.15.0", "2.0.0"},
		{">= 1.5, < 1.7", "1.6.0", "1.7.0"},
		{`latest:^1\.5`, "1.5.7", "1.15.0"},
		{"min-required", "1.4.0", "1.3.0"},
	} {
		want := Want{Binary: Terraform, Source: "file", Pin: test.pin, Required: []string{">= 1.3, != 1.8.0", "~> 1.4, < 1.9"}}
		if warning, differs := want.Mismatch(version.Must(version.NewVersion(test.fits))); differs {
			t.Errorf("%s: %s", test.pin, warning)
		}
		if _, differs := want.Mismatch(version.Must(version.NewVersion(test.differs))); !differs {
			t.Errorf("%s takes %s", test.pin, test.differs)
		}
	}
}
