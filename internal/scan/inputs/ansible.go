package inputs

import (
	"path"

	"pipeline-gen/internal/scan/files"
)

// besidePlaybook is what Ansible looks for next to a playbook.
var besidePlaybook = []string{
	"roles", "collections", "group_vars", "host_vars", "vars", "tasks", "handlers", "files", "templates", "library", "filter_plugins",
}

// Playbooks watches each playbook's directory, since a playbook pulls in roles
// and tasks by name. Ansible runs in workdir.
func (l *List) Playbooks(site Site, workdir string, playbooks []files.File) {
	for _, playbook := range playbooks {
		dir := path.Dir(playbook.Via)
		if !l.IsTop(dir) {
			l.addOnce(Watch{Site: site, Path: dir, Set: l.tree.Owned(dir, files.Playbook)})
			continue
		}
		for _, name := range besidePlaybook {
			l.Mention(site, dir, name)
		}
	}
	l.Mention(site, workdir, "ansible.cfg")
}

// PlaybooksSince takes for playbooks the YAML files named since the list had count watches.
func (l *List) PlaybooksSince(site Site, workdir string, count int) {
	var playbooks []files.File
	for _, watch := range l.Watches[count:] {
		if extension := path.Ext(watch.Path); extension == ".yml" || extension == ".yaml" {
			playbooks = append(playbooks, watch.Set.Files...)
		}
	}
	if len(playbooks) > 0 {
		l.Playbooks(site, workdir, playbooks)
	}
}
