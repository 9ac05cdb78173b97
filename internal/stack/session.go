package stack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/host"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/shell"
	"pipeline-gen/internal/terraform"
)

const (
	defaultDataDir = ".terraform"
	lockFile       = ".terraform.lock.hcl"
)

// session is one command's use of a stack's directory. It removes what it made when it ends.
type session struct {
	*Service
	stack    *graph.Stack
	settings config.Stack
	tf       *terraform.CLI
	// dir is the stack's directory and temp a private one; both are absolute.
	dir, temp string
	// dataDir is relative to dir.
	dataDir   string
	workspace string
	backend   terraform.Backend
	// env is what Terraform and the checks get on top of this process's environment.
	env     map[string]string
	began   time.Time
	cleanup []func() error
}

func (s *Service) inSession(ctx context.Context, stack *graph.Stack, dataDir string, work func(*session) error) error {
	run := &session{Service: s, stack: stack, settings: stack.Settings, dir: s.absolute(stack.Dir), dataDir: dataDir}
	defer func() {
		for _, undo := range slices.Backward(run.cleanup) {
			if err := undo(); err != nil {
				fmt.Fprintf(s.Log, "Could not clean up: %v\n", err)
			}
		}
	}()
	err := run.open(ctx)
	if err == nil {
		err = work(run)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", stack.Name, run.explain(err))
	}
	return nil
}

func (s *Service) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.Root, filepath.FromSlash(path))
}

func (r *session) later(undo func() error) { r.cleanup = append(r.cleanup, undo) }

func (r *session) open(ctx context.Context) (err error) {
	if _, err := os.Stat(r.dir); err != nil {
		return fmt.Errorf("its directory is not checked out: %w.\nIf the checkout is sparse, add the stack's inputs to it", err)
	}
	if r.temp, err = os.MkdirTemp("", "pipeline-gen-"); err != nil {
		return err
	}
	r.later(func() error { return os.RemoveAll(r.temp) })
	// Files are dated by a coarser clock than time.Now.
	made, err := os.Stat(r.temp)
	if err != nil {
		return err
	}
	r.began = made.ModTime()
	if err := errors.Join(r.chooseWorkspace(), r.claimDataDir()); err != nil {
		return err
	}

	cache, release := terraform.ClaimProviderCache(r.getenv("TF_PLUGIN_CACHE_DIR"))
	r.later(release)
	r.env = map[string]string{}
	maps.Copy(r.env, r.settings.Env)
	maps.Copy(r.env, map[string]string{
		"TF_DATA_DIR": r.dataDir, "TF_PLUGIN_CACHE_DIR": cache,
		"PIPELINE_GEN_STACK": r.stack.Name, "PIPELINE_GEN_STACK_DIR": r.dir, "PIPELINE_GEN_ROOT": r.Root,
	})
	if len(r.settings.Setup) > 0 {
		r.Log.Section("Set up")
		if err := r.shell(ctx, "setup", r.settings.Setup, r.Root); err != nil {
			return err
		}
	}

	env := map[string]string{}
	for _, entry := range shell.Environ(r.env) {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	binary := r.settings.Binary
	if strings.Contains(binary, "/") {
		binary = r.absolute(binary)
	}
	r.tf, err = terraform.Open(ctx, terraform.Options{
		Binary: binary, Dir: r.dir, Env: env, Log: r.Log,
		HideValues: r.settings.PlanDetail == config.DetailAddresses, LockTimeout: r.settings.LockTimeout,
	})
	r.preserve(filepath.Join(r.dir, lockFile))
	return err
}

func (r *session) getenv(name string) string { return cmp.Or(r.settings.Env[name], os.Getenv(name)) }

// chooseWorkspace honours TF_WORKSPACE, which terraform-exec would drop.
func (r *session) chooseWorkspace() error {
	inherited, own := r.getenv("TF_WORKSPACE"), r.settings.Workspace
	if inherited != "" && own != "" && inherited != own {
		return fmt.Errorf("TF_WORKSPACE is %q, but the stack's `workspace` is %q.\nUnset TF_WORKSPACE", inherited, own)
	}
	if r.workspace = cmp.Or(own, inherited); r.workspace == "default" {
		r.workspace = ""
	}
	return nil
}

// claimDataDir gives Terraform an empty data directory. An agent uses the
// usual one, so that path.module reads as it does under bare Terraform. In a
// terminal that one is the user's, and stacks may share it.
func (r *session) claimDataDir() error {
	own := defaultDataDir + "-" + record.Keys{Project: r.Project}.ID(r.stack.Name)
	switch {
	case r.dataDir == "" && r.Disposable:
		r.dataDir = defaultDataDir
	case r.dataDir == "":
		r.dataDir = own
	case r.dataDir != own && r.dataDir != defaultDataDir:
		return fmt.Errorf("the plan names the data directory %q, which is not this stack's.\nMake a new plan", r.dataDir)
	}
	path := filepath.Join(r.dir, r.dataDir)
	if _, err := os.Lstat(path); err == nil && r.dataDir == defaultDataDir && !r.Disposable {
		return fmt.Errorf("the plan was made on an agent, and needs %s to itself.\nMove that directory away, or make a new plan here", path)
	}
	// What a link leads to, such as a cache, is not ours to empty.
	if info, err := os.Lstat(path); err == nil && !info.IsDir() {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	release, err := host.ClaimDir(path)
	if err != nil {
		return fmt.Errorf("claiming %s: %w.\nWait for any other pipeline-gen in this checkout", path, err)
	}
	r.later(func() error { return errors.Join(os.RemoveAll(path), release()) })
	leftovers, err := os.ReadDir(path)
	for _, entry := range leftovers {
		err = errors.Join(err, os.RemoveAll(filepath.Join(path, entry.Name())))
	}
	return errors.Join(err, os.WriteFile(filepath.Join(path, ".gitignore"), []byte("*\n"), 0o644))
}

// preserve puts a file back as it is now, or removes it, when the session ends.
func (r *session) preserve(path string) {
	content, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		r.later(func() error { return os.RemoveAll(path) })
	case err == nil:
		r.later(func() error {
			if now, err := os.ReadFile(path); err == nil && slices.Equal(now, content) {
				return nil
			}
			return os.WriteFile(path, content, 0o644)
		})
	}
}

func (r *session) requireSpace(before string) error {
	return host.RequireSpace(r.MinFreeSpace, before, r.dir, r.temp, cmp.Or(r.env["TF_PLUGIN_CACHE_DIR"], r.dir))
}

func (r *session) initWithoutBackend(ctx context.Context) error {
	r.Log.Section("Initialise " + r.tf.Version)
	if err := r.requireSpace("init"); err != nil {
		return err
	}
	return r.tf.InitWithoutBackend(ctx)
}

func (r *session) init(ctx context.Context) (err error) {
	r.Log.Section("Initialise " + r.tf.Version)
	if err := r.requireSpace("init"); err != nil {
		return err
	}
	backendConfig := slices.Clone(r.settings.BackendConfig)
	for i, entry := range backendConfig {
		if !strings.Contains(entry, "=") {
			backendConfig[i] = r.absolute(entry)
		}
	}
	if err := r.tf.Init(ctx, backendConfig); err != nil {
		return err
	}
	if r.backend, err = r.tf.Backend(filepath.Join(r.dir, r.dataDir), r.workspace); err != nil {
		return err
	}
	if err := r.guardLocalState(); err != nil {
		return err
	}
	if r.workspace == "" {
		return nil
	}
	fmt.Fprintf(r.Log, "Using workspace %s.\n", r.workspace)
	return r.tf.UseWorkspace(ctx, r.workspace)
}

// varFiles returns the stack's var files, then one with its vars and the supplied ones, which wins.
func (r *session) varFiles(supplied map[string]string) ([]string, error) {
	var files []string
	for _, file := range r.settings.VarFiles {
		files = append(files, r.absolute(file))
	}
	vars := map[string]any{}
	maps.Copy(vars, r.settings.Vars)
	for name, value := range supplied {
		vars[name] = value
	}
	if len(vars) == 0 {
		return files, nil
	}
	content, err := json.Marshal(config.KeepSpelling(vars))
	if err != nil {
		return nil, err
	}
	file := filepath.Join(r.temp, "pipeline-gen.tfvars.json")
	return append(files, file), os.WriteFile(file, content, 0o600)
}
