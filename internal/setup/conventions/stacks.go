package conventions

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"pipeline-gen/internal/scan"
	"pipeline-gen/internal/scan/files"
)

// A plan is the stacks that one directory should give.
type plan struct {
	dir  string
	envs []environment
	// comment explains the entry, and off leaves it commented out.
	comment string
	off     bool
	// guesses are settings about the state, to be left commented out.
	guesses []Field
}

// An environment is one stack of a plan. Its paths are patterns.
type environment struct {
	name              string
	backend, varFiles []string
	workspace         string
}

var (
	// identityKeys are the backend arguments that tell one state from another.
	identityKeys = strings.Fields("bucket key prefix storage_account_name container_name address path conn_str schema_name secret_suffix namespace organization workspaces workspace_key_prefix")
	backendKeys  = append(strings.Fields(`region profile encrypt dynamodb_table use_lockfile role_arn assume_role kms_key_id acl endpoint endpoints use_path_style force_path_style
		skip_credentials_validation skip_region_validation skip_metadata_api_check skip_requesting_account_id skip_s3_checksum shared_credentials_file allowed_account_ids session_name
		credentials impersonate_service_account resource_group_name subscription_id tenant_id client_id use_azuread_auth use_oidc use_msi environment access_key secret_key
		lock_address unlock_address lock_method unlock_method username scheme datacenter config_path config_context hostname`), identityKeys...)
)

func (s *survey) planStack(stack scan.InventoryStack) plan {
	p := plan{dir: stack.Dir}
	backends := s.backendFiles(stack)
	isVarFile := func(name string) bool {
		return strings.Contains(name, ".tfvars") && files.IsVariables(name) && !files.IsAutoTerraformVariables(path.Base(name)) ||
			files.IsAutoTerraformVariables(path.Base(name)) && !s.codeDirs[path.Dir(name)]
	}
	all := asLayers(s.seenFrom(stack.Dir, where(s.Files, isVarFile), func(file valueFile) bool { return file.declaredShare(stack.Variables) > 0 }))
	near := nearest(where(all, func(file valueFile) bool {
		isBackend := slices.ContainsFunc(backends, func(other valueFile) bool { return other.path == file.path }) && file.declaredShare(backendKeys) == 1
		return !isBackend && (file.distance == 0 || file.declaredShare(stack.Variables) >= 0.5 || file.setsAny(stack.Unset))
	}))
	// A backend's file may set a variable too, such as the bucket for remote state reads.
	all = append(all, where(backends, func(file valueFile) bool { return strings.Contains(file.path, ".tfvars") })...)

	envs := environments(backends)
	byBackend := len(envs) > 0
	if ofVars := environments(near); !byBackend || len(envs) == 1 && len(ofVars) > 1 && !slices.ContainsFunc(near, func(file valueFile) bool { return len(file.parts) > 0 && file.isFor(envs[0]) }) {
		// One backend file that is named after no environment serves them all.
		for i := range backends {
			backends[i].parts, backends[i].pattern = nil, backends[i].path
		}
		envs, byBackend = ofVars, false
	}
	if len(envs) == 0 {
		envs = environments(nearest(where(all, func(file valueFile) bool { return len(file.parts) > 0 && file.setsAny(unset(stack.Unset, near)) })))
	}
	if len(envs) == 0 {
		envs = [][]string{nil}
	}
	states := map[string]bool{}
	var missing []string
	for _, env := range envs {
		backend := choose(backends, nil, env, nil)
		p.envs = append(p.envs, environment{name: strings.Join(env, "-"), backend: spell(backend, env), varFiles: spell(choose(near, all, env, stack.Unset), env)})
		states[identity(backend)] = true
		for _, value := range stack.Backend.Missing {
			if value.Env == nil && !slices.Contains(missing, value.Name) {
				missing = append(missing, unset([]string{value.Name}, backend)...)
			}
		}
	}
	s.settleStates(&p, stack, len(states) == len(envs), missing)
	return p
}

// settleStates makes sure that no two environments of a plan run on one state.
func (s *survey) settleStates(p *plan, stack scan.InventoryStack, distinct bool, missing []string) {
	many := len(p.envs) > 1
	env := cmp.Or(p.envs[0].name, "NAME")
	if many {
		env = "{env}"
	}
	switch byScript := p.envs[0].name != "" && (!distinct || stack.Workspaces != "") && s.scriptsSelectWorkspace(p.envs[0]); {
	case byScript:
		p.comment = "Your scripts select the workspace that the var file is named after."
		for i := range p.envs {
			p.envs[i].workspace = p.envs[i].name
		}
	case !distinct && len(missing) == 0:
		p.off, p.comment = true, "A guess, so it is off: there is a var file for each environment, but nothing in git says where each one's state is.\n"+
			"Check the names with `terraform workspace list`, or use `backend_config`."
		p.guesses = append(p.guesses, Field{Key: "workspace", Value: env, Off: true})
	case stack.Workspaces != "" && p.envs[0].name == "":
		p.off, p.comment = len(p.envs[0].backend)+len(p.envs[0].varFiles) == 0, "The code is written for workspaces, and git does not say which. See `terraform workspace list`."
		p.guesses = append(p.guesses, Field{Key: "workspace", Value: "default", Off: true, Comment: "For several, write \"{dir}@{env}\" as the name, with `dir`, `each: {env: [a, b]}` and `workspace: \"{env}\"`."})
	case stack.Workspaces != "":
		p.guesses = append(p.guesses, Field{Key: "workspace", Value: env, Off: true, Comment: "A guess: the code is written for workspaces. See `terraform workspace list`."})
	}
	if len(missing) == 0 {
		return
	}
	values := slices.Clone(p.envs[0].backend)
	for _, name := range missing {
		values = append(values, name+"=FILL-IN")
	}
	comment := "Git does not have these values of its backend."
	if many {
		comment += " Give each {env} a state of its own."
	}
	p.guesses = append(p.guesses, Field{Key: "backend_config", Value: values, Off: true, Comment: comment})
	p.off = p.off || !many && len(p.envs[0].backend)+len(p.envs[0].varFiles) == 0
}

func identity(backend []valueFile) string {
	values := map[string]string{}
	for _, file := range backend {
		for _, key := range identityKeys {
			if value, sets := file.sets[key]; sets && key != "workspace_key_prefix" {
				values[key] = value
			}
		}
	}
	return fmt.Sprint(values)
}

// backendFiles returns the nearest files that complete a stack's backend, or that are plainly meant to override it.
func (s *survey) backendFiles(stack scan.InventoryStack) []valueFile {
	if stack.Backend.Kind == "cloud" {
		return nil
	}
	var missing []string
	for _, value := range stack.Backend.Missing {
		missing = append(missing, value.Name)
	}
	isNamed := func(name string) bool {
		return files.IsBackendSettings(name) || files.IsVariables(name) && strings.Contains(path.Base(path.Dir(name))+path.Base(name), "backend")
	}
	names := where(s.Files, func(name string) bool {
		return isNamed(name) || len(missing) > 0 && extension.MatchString(name) && !strings.HasSuffix(name, ".json") && !files.IsAutoTerraformVariables(path.Base(name))
	})
	wanted := func(file valueFile) bool {
		// A file above several stacks that names one state cannot be theirs.
		pinsState := file.distance > 0 && !strings.Contains(file.pattern, "{name}") && len(s.roots) > 1 && file.setsAny([]string{"key", "address", "path", "secret_suffix"})
		return file.declaredShare(backendKeys) >= 0.75 && !pinsState && (file.setsAny(missing) || file.distance == 0 && file.setsAny(identityKeys)) &&
			(isNamed(file.path) || file.declaredShare(backendKeys) == 1 && file.declaredShare(stack.Variables) < 1 && file.setsAny(identityKeys))
	}
	found := s.seenFrom(stack.Dir, names, wanted)
	if near := nearest(found); len(near) > 0 {
		// The nearest may give the key, and one above it the bucket.
		return append(nearest(where(found, func(file valueFile) bool { return file.setsAny(unset(missing, near)) })), near...)
	}
	return s.sharedBackends(stack, names, wanted)
}

// sharedBackends finds the one `backends` directory that a stack beside this one keeps for all of them.
func (s *survey) sharedBackends(stack scan.InventoryStack, names []string, wanted func(valueFile) bool) (found []valueFile) {
	for _, other := range s.Stacks() {
		if other.Dir == stack.Dir || path.Dir(other.Dir) != path.Dir(stack.Dir) {
			continue
		}
		for _, file := range s.seenFrom(other.Dir, names, func(file valueFile) bool { return file.distance == 0 && path.Base(path.Dir(file.path)) == "backends" }) {
			if file.distance, file.pattern = 1, strings.Replace(file.pattern, "{dir}", other.Dir, 1); wanted(file) {
				found = append(found, file)
			}
		}
	}
	if slices.ContainsFunc(found, func(file valueFile) bool { return path.Dir(file.path) != path.Dir(found[0].path) }) {
		return nil
	}
	return found
}

var (
	isScript        = regexp.MustCompile(`(?i)(^|/)(makefile|justfile|jenkinsfile|readme\.md)$|\.(sh|bash|mk|ya?ml)$`)
	selectWorkspace = regexp.MustCompile(`(?m)(?:workspace +(?:select|new) +(?:-or-create\S* +)?|TF_WORKSPACE *[=:] *)["']?(\$\{\{[^}]*\}\}|[\w${}().-]+)["']?(?:\s|;|$)`)
	shellMarks      = strings.NewReplacer("$", "", "{", "", "}", "", "(", "", ")", "", " ", "", `"`, "")
)

// scriptsSelectWorkspace reports whether a script takes the workspace and the var file from one name.
func (s *survey) scriptsSelectWorkspace(env environment) bool {
	at := slices.IndexFunc(env.varFiles, func(pattern string) bool { return strings.Contains(pattern, "{env}") })
	if at < 0 {
		return false
	}
	// The end of the path is the same wherever the script runs.
	ending := env.varFiles[at][strings.LastIndex(env.varFiles[at][:strings.Index(env.varFiles[at], "{env}")], "/")+1:]
	if s.scripts == nil {
		s.scripts = []string{}
		for _, name := range where(s.Files, isScript.MatchString) {
			if text := s.Text(name); strings.Contains(text, "var-file") && selectWorkspace.MatchString(text) {
				s.scripts = append(s.scripts, text)
			}
		}
	}
	for _, text := range s.scripts {
		for _, match := range selectWorkspace.FindAllStringSubmatch(text, -1) {
			file := regexp.MustCompile(`[/=']` + regexp.QuoteMeta(strings.Replace(ending, "{env}", shellMarks.Replace(match[1]), 1)))
			if file.MatchString(shellMarks.Replace(strings.ReplaceAll(text, "var-file ", "var-file="))) {
				return true
			}
		}
	}
	return false
}
