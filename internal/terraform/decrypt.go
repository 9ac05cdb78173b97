package terraform

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"pipeline-gen/internal/host"
)

// Decrypt opens a state that OpenTofu has encrypted, since `state push` takes only a clear one.
// It pulls it as the local state of a copy of the module that has no backend.
func (c *CLI) Decrypt(ctx context.Context, state State) (opened State, err error) {
	if !state.Encrypted {
		return state, nil
	}
	err = host.WithScratchFile("terraform.tfstate", state.Content, func(file string) error {
		options := c.Options
		options.Dir, options.Workspace, options.Env = filepath.Dir(file), "", maps.Clone(c.Env)
		options.Env["TF_DATA_DIR"] = ".terraform"
		if err := copyEncryptionSettings(c.Dir, options.Dir); err != nil {
			return err
		}
		local, err := Open(ctx, options)
		if err == nil {
			opened, err = local.PullState(ctx)
		}
		return err
	})
	if err == nil && opened.Lineage != state.Lineage {
		err = errors.New("OpenTofu did not give back the state that it was asked to decrypt")
	}
	return opened, err
}

// copyEncryptionSettings copies the code that a key can rest on, and links to the files that it may read.
func copyEncryptionSettings(from, to string) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name, source := entry.Name(), filepath.Join(from, entry.Name())
		native, isJSON := strings.CutSuffix(name, ".json")
		switch extension := filepath.Ext(native); {
		case strings.HasPrefix(name, ".terraform") || strings.Contains(name, ".tfstate"):
		case extension != ".tf" && extension != ".tofu":
			err = os.Symlink(source, filepath.Join(to, name))
		default:
			var code []byte
			if code, err = os.ReadFile(source); err == nil {
				err = os.WriteFile(filepath.Join(to, name), encryptionSettings(code, isJSON), 0o600)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// encryptionSettings keeps a file's variables, locals and encryption block.
func encryptionSettings(code []byte, isJSON bool) []byte {
	if isJSON {
		var kept struct {
			Variable  json.RawMessage `json:"variable,omitempty"`
			Locals    json.RawMessage `json:"locals,omitempty"`
			Terraform struct {
				Encryption json.RawMessage `json:"encryption,omitempty"`
			} `json:"terraform"`
		}
		_ = json.Unmarshal(code, &kept) // What is lost here, OpenTofu will say it lacks.
		code, _ = json.Marshal(kept)
		return code
	}
	file, problems := hclwrite.ParseConfig(code, "", hcl.InitialPos)
	if problems.HasErrors() {
		return code
	}
	for _, block := range file.Body().Blocks() {
		switch block.Type() {
		case "variable", "locals":
		case "terraform":
			for _, nested := range block.Body().Blocks() {
				if nested.Type() != "encryption" {
					block.Body().RemoveBlock(nested)
				}
			}
		default:
			file.Body().RemoveBlock(block)
		}
	}
	return file.Bytes()
}
