package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
)

const (
	userData     = "templates/user-data.sh.tftpl"
	sharedScript = "images/shared/harden.sh"
)

// answer is what a tagged commit affects.
type answer struct{ Images, Stacks []string }

// tags are the last three commits, in order.
var tags = []string{"leaf", "module", "script"}

// monorepo is a repository being made, with a record of what reads what.
type monorepo struct {
	random *rand.Rand
	paths  []string
	files  map[string]string
	reads  map[string][]string

	modules, stacks, images []string
}

// newMonorepo has 100 stacks, 40 modules, 5 images and 5,000 other files for each unit of scale.
func newMonorepo(scale int, terragrunt bool) *monorepo {
	m := &monorepo{random: rand.New(rand.NewPCG(0, 0)), files: map[string]string{}, reads: map[string][]string{}}
	for i := range 40 * scale {
		m.modules = append(m.modules, fmt.Sprintf("modules/module%03d", i))
	}
	for i := range m.modules {
		m.addModule(i)
	}
	for i := range 100 * scale {
		m.addStack(fmt.Sprintf("stacks/team%02d/stack%04d", i/10, i), terragrunt)
	}
	for i := range 5 * scale {
		m.addImage(fmt.Sprintf("images/image%02d", i))
	}
	for i := range 5000 * scale {
		var text strings.Builder
		for n := range 40 {
			fmt.Fprintf(&text, "VALUE_%d = %d\n", n, m.random.Uint32())
		}
		m.write(fmt.Sprintf("apps/app%03d/pkg%d/file%d.py", i/100, i/10%10, i), text.String())
	}
	m.write(sharedScript, "systemctl disable --now rpcbind\n")
	m.write("terramate.tm.hcl", terramateRoot)
	return m
}

func (m *monorepo) write(name, text string) {
	m.paths, m.files[name] = append(m.paths, name), text
}

// own adds a file to a directory. The header makes every blob distinct.
func (m *monorepo) own(dir, name, text string) {
	name = dir + "/" + name
	m.write(name, "# "+name+"\n"+text)
	m.reads[dir] = append(m.reads[dir], name)
}

func (m *monorepo) addModule(i int) {
	dir := m.modules[i]
	// Every eighth module starts a chain of three.
	if i%8 < 2 {
		m.reads[dir] = []string{m.modules[i+1]}
	}
	main := calls(m.reads[dir], "../..") + m.queues(5)
	if i%3 == 2 {
		m.own(dir, userData, "hostnamectl set-hostname \"${name}\"\n")
		main += launchTemplate
	}
	m.own(dir, "main.tf", main)
	m.own(dir, "variables.tf", variables(5))
	m.own(dir, "outputs.tf", fmt.Sprintf(output, 0)+fmt.Sprintf(output, 1)+fmt.Sprintf(output, 2))
}

func (m *monorepo) addStack(dir string, terragrunt bool) {
	m.stacks = append(m.stacks, dir)
	for _, i := range m.random.Perm(len(m.modules))[:3] {
		m.reads[dir] = append(m.reads[dir], m.modules[i])
	}
	m.own(dir, "main.tf", calls(m.reads[dir], "../../..")+m.queues(2))
	m.own(dir, "variables.tf", variables(4))
	m.own(dir, "backend.tf", fmt.Sprintf(backend, dir))
	m.own(dir, "stack.tm.hcl", fmt.Sprintf("stack {\n  name = %q\n}\n", dir))
	if terragrunt {
		m.own(dir, "terragrunt.hcl", "terraform {\n  source = \".\"\n}\n")
	}
}

func (m *monorepo) addImage(dir string) {
	m.images, m.reads[dir] = append(m.images, dir), []string{sharedScript}
	m.own(dir, "variables.pkr.hcl", variables(4))
	m.own(dir, "scripts/install.sh", "dnf install -y "+path.Base(dir)+"\n")
	m.own(dir, "image.pkr.hcl", fmt.Sprintf(packerTemplate, path.Base(dir)))
}

func (m *monorepo) queues(count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, queue, i, m.random.Uint32(), 60+m.random.IntN(99999), 1+m.random.IntN(900))
	}
	return text.String()
}

func (m *monorepo) depends(node, file string) bool {
	return node == file || slices.ContainsFunc(m.reads[node], func(next string) bool { return m.depends(next, file) })
}

func (m *monorepo) answer(file string) answer {
	var a answer
	for _, dir := range m.images {
		if m.depends(dir, file) {
			a.Images = append(a.Images, path.Base(dir))
		}
	}
	for _, dir := range m.stacks {
		if m.depends(dir, file) {
			a.Stacks = append(a.Stacks, dir)
		}
	}
	return a
}

// history writes commits for git fast-import, and returns what each tagged one affects.
func (m *monorepo) history(to io.Writer, commits int) map[string]answer {
	number := 0
	commit := func(paths ...string) {
		number++
		fmt.Fprintf(to, "commit refs/heads/main\nmark :%d\ncommitter Dev <dev@example.com> %d +0000\ndata 6\nChange\n", number, 1_700_000_000+600*number)
		for _, name := range paths {
			m.files[name] += fmt.Sprintf("# revision %d\n", number)
			fmt.Fprintf(to, "M 100644 inline %s\ndata %d\n%s\n", name, len(m.files[name]), m.files[name])
		}
	}
	commit(m.paths...)
	for number < commits {
		edited := make([]string, 1+m.random.IntN(3))
		for i := range edited {
			edited[i] = m.paths[m.random.IntN(len(m.paths))]
		}
		commit(edited...)
	}
	answers := map[string]answer{}
	for i, file := range []string{m.stacks[0] + "/main.tf", m.modules[2] + "/" + userData, m.images[0] + "/scripts/install.sh"} {
		commit(file)
		fmt.Fprintf(to, "reset refs/tags/%s\nfrom :%d\n\n", tags[i], number)
		answers[tags[i]] = m.answer(file)
	}
	return answers
}

// makeRepository writes a repacked repository with the tag "module" checked out, and its answers beside it.
func makeRepository(dir string, scale int, terragrunt bool) error {
	if _, err := run("", "git", "init", "--quiet", "--initial-branch=main", dir); err != nil {
		return err
	}
	importer := exec.Command("git", "-C", dir, "fast-import", "--quiet")
	importer.Stderr = os.Stderr
	pipe, err := importer.StdinPipe()
	if err == nil {
		err = importer.Start()
	}
	if err != nil {
		return err
	}
	stream := bufio.NewWriter(pipe)
	answers, err := json.Marshal(newMonorepo(scale, terragrunt).history(stream, 2000*scale))
	if err := errors.Join(err, stream.Flush(), pipe.Close(), importer.Wait()); err != nil {
		return err
	}
	for _, args := range [][]string{{"repack", "-adq"}, {"checkout", "--quiet", "--force", "module"}} {
		if _, err := run(dir, "git", args...); err != nil {
			return err
		}
	}
	return os.WriteFile(answersFile(dir), answers, 0o644)
}

func answersFile(dir string) string { return dir + ".expected.json" }
