package main

import (
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
)

const (
	userData     = "templates/user-data.sh.tftpl"
	sharedScript = "images/shared/harden.sh"
)

// monorepo is a repository being made, with a record of what reads what.
type monorepo struct {
	*repository
	random *rand.Rand
	reads  map[string][]string

	modules, stacks, images []string
}

const teamSize = 10

// makeMonorepo writes 100 stacks, 40 modules, 5 images, 5,000 other files and 2,000 commits for each unit of scale.
func makeMonorepo(r *repository, scale int, terragrunt, units bool) {
	m := &monorepo{repository: r, random: rand.New(rand.NewPCG(0, 0)), reads: map[string][]string{}}
	for i := range 40 * scale {
		m.modules = append(m.modules, fmt.Sprintf("modules/module%03d", i))
	}
	for i := range m.modules {
		m.addModule(i)
	}
	for i := range 100 * scale {
		if dir := fmt.Sprintf("stacks/team%02d/stack%04d", i/teamSize, i); units {
			m.addUnit(dir, i%teamSize == 0)
		} else {
			m.addStack(dir, terragrunt)
		}
	}
	leaf := m.stacks[0] + "/main.tf"
	if units {
		leaf = m.stacks[0] + "/terragrunt.hcl"
		m.write("stacks/root.hcl", rootConfig)
		m.write(".buildkite/pipeline-gen.yml", "terragrunt: true\n")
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
	m.history(2000*scale, leaf)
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

func (m *monorepo) pickModules(dir string) {
	for _, i := range m.random.Perm(len(m.modules))[:3] {
		m.reads[dir] = append(m.reads[dir], m.modules[i])
	}
}

func (m *monorepo) addStack(dir string, terragrunt bool) {
	m.stacks = append(m.stacks, dir)
	m.pickModules(dir)
	m.own(dir, "main.tf", calls(m.reads[dir], "../../..")+m.queues(2))
	m.own(dir, "variables.tf", variables(4))
	m.own(dir, "backend.tf", fmt.Sprintf(backend, dir+"/terraform.tfstate"))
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

// history ends on three tagged commits: to a stack, to a template three modules deep, and to an image's script.
func (m *monorepo) history(commits int, leaf string) {
	m.commit(m.paths...)
	for m.commits < commits {
		edited := make([]string, 1+m.random.IntN(3))
		for i := range edited {
			edited[i] = m.paths[m.random.IntN(len(m.paths))]
		}
		m.commit(edited...)
	}
	tag := func(name, file string) { m.tag(name, file, m.answer(file)) }
	tag("leaf", leaf)
	tag(timedTag, m.modules[2]+"/"+userData)
	tag("script", m.images[0]+"/scripts/install.sh")
}
