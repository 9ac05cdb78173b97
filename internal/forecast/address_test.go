package forecast

import "testing"

type settings = map[string]any

func TestABackendAndAReadOfItHaveOneAddress(t *testing.T) {
	type place struct {
		backend   string
		config    settings
		workspace string
	}
	seen := map[string]bool{}
	for _, pair := range [][2]place{
		{{"s3", settings{"bucket": "b", "key": "k", "workspace_key_prefix": nil, "region": "r"}, ""}, {"s3", settings{"bucket": "b", "key": "k"}, "default"}},
		{{"s3", settings{"bucket": "b", "key": "k", "workspace_key_prefix": nil}, "prod"}, {"s3", settings{"bucket": "b", "key": "env:/prod/k"}, ""}},
		{{"s3", settings{"bucket": "b", "key": "k", "workspace_key_prefix": "w"}, "prod"}, {"s3", settings{"bucket": "b", "key": "w/prod/k"}, ""}},
		{{"gcs", settings{"bucket": "b", "prefix": "k/"}, ""}, {"gcs", settings{"bucket": "b", "prefix": "k"}, ""}},
		{{"azurerm", settings{"storage_account_name": "a", "container_name": "c", "key": "k"}, "p"}, {"azurerm", settings{"storage_account_name": "a", "container_name": "c", "key": "kenv:p"}, ""}},
		{{"oss", settings{"bucket": "b", "prefix": nil, "key": nil}, ""}, {"oss", settings{"bucket": "b", "key": "terraform.tfstate"}, ""}},
		{{"consul", settings{"path": "p", "address": nil}, "w"}, {"consul", settings{"path": "p-env:w"}, ""}},
		{{"kubernetes", settings{"secret_suffix": "s", "namespace": nil}, ""}, {"kubernetes", settings{"secret_suffix": "s", "namespace": "default"}, ""}},
		{{"http", settings{"address": "https://h/s", "lock_address": "l"}, ""}, {"http", settings{"address": "https://h/s"}, ""}},
		{{"cloud", settings{"organization": "o", "workspaces": settings{"name": nil}}, "w"}, {"remote", settings{"organization": "o", "workspaces": settings{"name": "w"}}, ""}},
		{{"local", nil, ""}, {"local", settings{"path": "../net/terraform.tfstate"}, ""}},
		{{"local", settings{"path": nil, "workspace_dir": nil}, "w"}, {"local", settings{"path": "/ops/net/terraform.tfstate.d/w/terraform.tfstate"}, ""}},
	} {
		own, read := Address(pair[0].backend, pair[0].config, pair[0].workspace, "/ops/net"), Address(pair[1].backend, pair[1].config, pair[1].workspace, "/ops/app")
		if own == "" || own != read || seen[own] {
			t.Errorf("%v: got %q and %q", pair, own, read)
		}
		seen[own] = true
	}
	if got := Address("pg", settings{}, "", "/") + Address("s3", settings{"bucket": "b"}, "", "/"); got != "" {
		t.Errorf("a state that cannot be told has the address %q", got)
	}
}
