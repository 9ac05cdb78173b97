package conventions

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// workflowFlags is what an Atlantis workflow hands to Terraform.
type workflowFlags struct {
	project           atlantisProject
	backend, varFiles []string
	vars, env         map[string]string
	tofu              bool
	lose              func(what string)
}

var (
	// shellWord is a word of a command, with its quotes.
	shellWord = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|[^\s"'])+`)
	unquote   = strings.NewReplacer(`"`, "", "'", "")
	runsTool  = regexp.MustCompile(`^\s*(terraform|tofu)\S*\s+(init|plan|apply|show|workspace)\b[^;&|]*$|^\s*rm -rf? \.terraform\S*\s*$`)
	// routine flags change nothing that pipeline-gen does not see to itself.
	routine = regexp.MustCompile(`^(input|no-color|reconfigure|upgrade|refresh|out|lock|compact-warnings|json|or-create|auto-approve)$`)
)

func (f *workflowFlags) read(plan, apply []yaml.Node) {
	for _, node := range slices.Concat(plan, apply) {
		var step map[string]yaml.Node
		if node.Decode(&step) != nil {
			// A step that is only a name, such as "init", is the usual one.
			continue
		}
		for kind, body := range step {
			var options struct {
				Name, Value, Command string
				Args                 []string `yaml:"extra_args"`
			}
			if body.Kind == yaml.ScalarNode {
				options.Command = body.Value
			} else if body.Decode(&options) != nil {
				kind = "unreadable"
			}
			switch command := strings.TrimSpace(strings.ReplaceAll(options.Command, "\\\n", " ")); {
			case kind == "init" || kind == "plan" || kind == "apply":
				f.arguments(strings.Join(options.Args, " "))
			case kind == "env" && command == "" && !strings.Contains(f.expand(options.Value), "$"):
				f.env[options.Name] = f.expand(options.Value)
			case kind == "run":
				f.run(command)
			default:
				f.lose(fmt.Sprintf("The step `%s` of workflow %s (see `setup` and `env`)", strings.TrimSpace(kind+" "+options.Name), f.project.Workflow))
			}
		}
	}
}

func (f *workflowFlags) run(script string) {
	for line := range strings.Lines(strings.ReplaceAll(script, "&&", "\n")) {
		if line = strings.TrimSpace(line); runsTool.MatchString(line) {
			f.tofu = f.tofu || strings.HasPrefix(line, "tofu")
			if !strings.HasPrefix(line, "rm ") {
				f.arguments(line)
			}
		} else if line != "" && line[0] != '#' {
			f.lose(fmt.Sprintf("The command `%.80s` of workflow %s (see `setup` and `checks`)", line, f.project.Workflow))
		}
	}
}

// expand fills in the variables that Atlantis sets, and leaves any other.
func (f *workflowFlags) expand(text string) string {
	return os.Expand(text, func(name string) string {
		known := map[string]string{"WORKSPACE": f.project.Workspace, "PROJECT_NAME": f.project.Name, "REPO_REL_DIR": path.Join(f.project.within, f.project.Dir), "DIR": "."}
		return cmp.Or(f.env[name], known[name], "$"+name)
	})
}

func (f *workflowFlags) arguments(command string) {
	words := shellWord.FindAllString(command, -1)
	for i := 0; i < len(words); i++ {
		word := unquote.Replace(words[i])
		if !strings.HasPrefix(word, "-") {
			continue
		}
		flag, value, hasValue := strings.Cut(strings.TrimLeft(word, "-"), "=")
		if routine.MatchString(flag) {
			continue
		}
		if !hasValue && i+1 < len(words) && (flag == "var" || flag == "var-file" || flag == "backend-config") {
			i++
			value = unquote.Replace(words[i])
		}
		value = f.expand(value)
		name, setting, isPair := strings.Cut(value, "=")
		add := func(to *[]string, value string) {
			if !slices.Contains(*to, value) {
				*to = append(*to, value)
			}
		}
		switch lost := fmt.Sprintf("The argument `-%s` of workflow %s", strings.TrimSuffix(flag+"="+name, "="), f.project.Workflow); {
		case strings.ContainsAny(value, "$`") || path.IsAbs(value):
			f.lose(lost + ", whose value is not in git")
		case flag == "var" && isPair:
			f.vars[name] = setting
		case flag == "var-file":
			add(&f.varFiles, path.Join(f.project.Dir, value))
		case flag == "backend-config" && isPair:
			add(&f.backend, value)
		case flag == "backend-config":
			add(&f.backend, path.Join(f.project.Dir, value))
		default:
			f.lose(lost)
		}
	}
}
