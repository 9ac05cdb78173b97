package conventions

import (
	"regexp"
	"slices"
	"strings"

	"pipeline-gen/internal/scan/files"
)

var (
	isScript        = regexp.MustCompile(`(?i)(^|/)(makefile|justfile|jenkinsfile|readme\.md)$|\.(sh|bash|mk|ya?ml)$`)
	selectWorkspace = regexp.MustCompile(`(?m)(?:workspace +(?:select|new) +(?:-or-create\S* +)?|TF_WORKSPACE *[=:] *)["']?(\$\{\{[^}]*\}\}|[\w${}().-]+)["']?(?:\s|;|$)`)
	shellMarks      = strings.NewReplacer("$", "", "{", "", "}", "", "(", "", ")", "", " ", "", `"`, "")
)

// scriptsSelectWorkspace reports whether a script takes the workspace and the var file from one name.
func (s *survey) scriptsSelectWorkspace(dir string, env environment) bool {
	at := slices.IndexFunc(env.varFiles, func(pattern string) bool { return strings.Contains(pattern, "{env}") })
	if at < 0 {
		return false
	}
	// The end of the path is the same wherever the script runs.
	ending := env.varFiles[at][strings.LastIndex(env.varFiles[at][:strings.Index(env.varFiles[at], "{env}")], "/")+1:]
	for _, script := range s.scriptsOf(dir) {
		for _, match := range selectWorkspace.FindAllStringSubmatch(script.text, -1) {
			file := regexp.MustCompile(`[/=']` + regexp.QuoteMeta(strings.Replace(ending, "{env}", shellMarks.Replace(match[1]), 1)))
			if file.MatchString(shellMarks.Replace(strings.ReplaceAll(script.text, "var-file ", "var-file="))) {
				return true
			}
		}
	}
	return false
}

// scriptsPassVariable reports whether a script sets a variable from one of its own that names an environment.
func (s *survey) scriptsPassVariable(dir, name string) bool {
	passes := regexp.MustCompile(`(?:-var[= ]["']?|TF_VAR_)` + regexp.QuoteMeta(name) + ` *[=:] *["']?\$[\w{(. ]*(?i:env|stage)`)
	return slices.ContainsFunc(s.scriptsOf(dir), func(script script) bool { return passes.MatchString(script.text) })
}

// A script is a file that may run Terraform: a shell script, a makefile, a CI workflow or a README.
type script struct{ path, text string }

var runsTerraform = regexp.MustCompile(`-var|TF_VAR_|TF_WORKSPACE|workspace (select|new)`)

func (s *survey) readScripts() map[string][]script {
	scripts := map[string][]script{}
	for _, name := range where(s.Files, isScript.MatchString) {
		if text := s.Text(name); runsTerraform.MatchString(text) {
			dir := nearestOf(name, func(dir string) bool { return s.codeDirs[dir] })
			scripts[dir] = append(scripts[dir], script{name, text})
		}
	}
	return scripts
}

// scriptsOf returns the scripts that may run the stack in dir: all but those that lie in another stack or module.
func (s *survey) scriptsOf(dir string) (scripts []script) {
	for _, above := range ancestors(dir) {
		scripts = append(scripts, s.scripts()[above]...)
	}
	slices.SortFunc(scripts, func(a, b script) int { return strings.Compare(a.path, b.path) })
	return scripts
}

// scriptWithWorkspace names a script that selects some workspace, and that can only be for the stack in dir.
func (s *survey) scriptWithWorkspace(dir string) string {
	for _, script := range s.scriptsOf(dir) {
		isOwn := len(s.roots) == 1 || dir != "." && files.Within(dir, script.path)
		if isOwn && slices.ContainsFunc(selectWorkspace.FindAllStringSubmatch(script.text, -1), func(match []string) bool { return match[1] != "default" }) {
			return script.path
		}
	}
	return ""
}
