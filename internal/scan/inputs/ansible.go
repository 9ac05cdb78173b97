package inputs

import (
	"path"
	"regexp"
	"strings"

	"pipeline-gen/internal/gitrepo"
	"pipeline-gen/internal/scan/files"
)

// besidePlaybook is what Ansible looks for next to a playbook.
var besidePlaybook = []string{
	"roles", "collections", "group_vars", "host_vars", "vars", "tasks", "handlers", "files", "templates", "library", "filter_plugins",
}

var (
	// yamlPath matches a path that leads out of a playbook's directory, or to more YAML.
	yamlPath = regexp.MustCompile(`(?:^|[\s"'=\[,])(?:\{\{\s*playbook_dir\s*\}\}/)?((?:\./)?\.\./[\w./-]+|[\w.][\w./-]*\.ya?ml\b)`)
	// searchPath matches the settings in ansible.cfg that say where code and variables lie.
	searchPath = regexp.MustCompile(`(?m)^(?:roles_path|collections_paths?|library|module_utils|inventory|\w+_plugins)\s*[=:](.*)`)
)

// Playbooks watches each playbook's directory, since a playbook pulls in roles
// and tasks by name, and what it names elsewhere. Ansible runs in workdir.
func (l *List) Playbooks(site Site, workdir string, playbooks []files.File) {
	seen := map[string]bool{}
	for _, playbook := range playbooks {
		l.playbook(site, playbook, seen)
	}
	l.ansibleConfig(site, workdir+"/ansible.cfg")
}

func (l *List) playbook(site Site, playbook files.File, seen map[string]bool) {
	dir := path.Dir(playbook.Via)
	if l.IsTop(dir) {
		for _, name := range besidePlaybook {
			l.Mention(site, dir, name)
		}
	} else {
		l.ansiblePath(site, dir)
	}
	// Ansible's own sample layout keeps roles beside this directory.
	if path.Base(dir) == "playbooks" {
		l.ansiblePath(site, dir+"/../roles")
	}
	l.followYAML(site, playbook, seen)
}

// followYAML watches the paths in a playbook, and in the YAML files that it names.
func (l *List) followYAML(site Site, file files.File, seen map[string]bool) {
	if !file.Mode.IsFile() || seen[file.Path] {
		return
	}
	seen[file.Path] = true
	dir := path.Dir(file.Via)
	for line := range strings.Lines(l.tree.Text(file)) {
		line, _, _ = strings.Cut(line, "#")
		if !strings.Contains(line, "../") && !strings.Contains(line, ".y") {
			continue
		}
		for _, match := range yamlPath.FindAllStringSubmatch(line, -1) {
			name := path.Join(dir, match[1])
			target := l.tree.Resolve(name)
			if files.Within(name, dir) {
				continue
			}
			if !files.Within(dir, name) || l.IsTop(dir) {
				l.ansiblePath(site, name)
			}
			if target.Via = name; target.Mode.IsFile() && strings.Contains(line, "import_playbook") {
				l.playbook(site, target.File, seen)
			} else if isYAML(name) {
				l.followYAML(site, target.File, seen)
			}
		}
	}
}

// ansibleConfig watches a configuration file and its search paths, which start from its directory.
func (l *List) ansibleConfig(site Site, name string) {
	config := l.tree.Resolve(name)
	if !config.Mode.IsFile() {
		return
	}
	l.ansiblePath(site, name)
	for _, match := range searchPath.FindAllStringSubmatch(l.tree.Text(config.File), -1) {
		for _, entry := range strings.FieldsFunc(match[1], func(r rune) bool { return strings.ContainsRune(":, \t\r", r) }) {
			if found, inside := Locate(path.Dir(name), entry); inside {
				l.ansiblePath(site, found)
			}
		}
	}
}

// ansiblePath watches a file or directory, if there is one.
func (l *List) ansiblePath(site Site, name string) {
	name = path.Clean(name)
	switch mode := l.tree.Resolve(name).Mode; {
	case mode == 0 || l.IsTop(name):
	case mode == gitrepo.Directory:
		l.addOnce(Watch{Site: site, Path: name, Set: l.tree.Owned(name, files.Playbook)})
	default:
		l.addOnce(l.literal(site, name, File))
	}
}

func isYAML(name string) bool { return path.Ext(name) == ".yml" || path.Ext(name) == ".yaml" }

// PlaybooksSince takes for playbooks the YAML files named since the list had count watches.
func (l *List) PlaybooksSince(site Site, workdir string, count int) {
	var playbooks []files.File
	for _, watch := range l.Watches[count:] {
		if isYAML(watch.Path) {
			playbooks = append(playbooks, watch.Set.Files...)
		}
	}
	if len(playbooks) > 0 {
		l.Playbooks(site, workdir, playbooks)
	}
}
