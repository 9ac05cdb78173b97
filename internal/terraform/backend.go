package terraform

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Backend says where init found the state to be.
type Backend struct {
	// Location is for people, as "s3://acme/web.tfstate".
	Location string
	// LocalPath is the absolute path of a local state; empty for any other backend.
	LocalPath string
	// MayRunRemotely is set for the backends of HCP Terraform and its likes.
	MayRunRemotely bool
	// Kind is the backend's type. Settings may hold secrets.
	Kind     string
	Settings map[string]any
}

// Backend reads what init stored in the data directory, which is absolute.
func (c *CLI) Backend(dataDir string) (Backend, error) {
	return ReadBackend(c.Dir, dataDir, c.Workspace)
}

// ReadBackend is Backend for a directory that something else has initialised.
func ReadBackend(dir, dataDir, workspace string) (Backend, error) {
	var stored struct {
		Backend struct {
			Type   string
			Config map[string]any
		}
	}
	content, err := os.ReadFile(filepath.Join(dataDir, "terraform.tfstate"))
	if err == nil {
		err = json.Unmarshal(content, &stored)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Backend{}, fmt.Errorf("reading the backend's settings: %w", err)
	}
	setting := func(name string) string {
		value, _ := stored.Backend.Config[name].(string)
		return value
	}

	if kind := stored.Backend.Type; kind != "" && kind != "local" {
		location := "in the " + kind + " backend"
		if setting("bucket") != "" {
			location = kind + "://" + setting("bucket") + "/" + cmp.Or(setting("key"), setting("prefix"))
		}
		if workspace != "" {
			location += " (workspace " + workspace + ")"
		}
		return Backend{
			Location: location, MayRunRemotely: kind == "remote" || kind == "cloud", Kind: kind,
			Settings: stored.Backend.Config,
		}, nil
	}
	path := cmp.Or(setting("path"), "terraform.tfstate")
	if workspace != "" {
		path = filepath.Join(cmp.Or(setting("workspace_dir"), "terraform.tfstate.d"), workspace, "terraform.tfstate")
	}
	backend := Backend{Location: path, LocalPath: path, Kind: "local", Settings: stored.Backend.Config}
	if !filepath.IsAbs(path) {
		backend.LocalPath = filepath.Join(dir, path)
	}
	return backend, nil
}
