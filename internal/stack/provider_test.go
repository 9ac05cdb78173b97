package stack

import (
	"os"
	"path/filepath"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"pipeline-gen/internal/testkit"
)

func TestAProvidersRoleAndProfileAreWorkedOut(t *testing.T) {
	dir := t.TempDir()
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "main.tf"), []byte(`
provider "aws" {
  assume_role { role_arn = local.role }
}
provider "aws" {
  alias   = "west"
  profile = "acme-${terraform.workspace}"
}
provider "aws" {
  alias = "unknown"
  assume_role { role_arn = data.aws_iam_role.it.arn }
}
locals {
  role    = "arn:aws:iam::${local.account}:role/deploy"
  account = lookup(var.accounts, terraform.workspace, "")
}`), 0o600))
	shown := &tfjson.Plan{Variables: map[string]*tfjson.PlanVariable{"accounts": {Value: map[string]any{"live": "111111111111"}}}}
	for provider, want := range map[string][2]string{"aws": {"arn:aws:iam::111111111111:role/deploy", ""}, "aws.west": {"", "acme-live"}, "aws.unknown": {}} {
		if role, profile := providerAccess(dir, "live", provider, shown); [2]string{role, profile} != want {
			t.Errorf("%s has %q and %q, want %q", provider, role, profile, want)
		}
	}
}
