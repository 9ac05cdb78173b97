package scan_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"pipeline-gen/internal/gitrepo"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/testkit"
)

// model is a random repository, with a plain record of what each directory was written to read.
type model struct {
	*rand.Rand
	files tree
	// units are the directories of stacks, modules and images. names holds what Compare calls the first and last kinds.
	units []string
	names map[string]string
	calls map[string][]string
	// reads holds globs, in the syntax of path.Match.
	reads map[string][]string
}

func pick[T any](m *model, options ...T) T { return options[m.IntN(len(options))] }

func (m *model) dataPath() string {
	return path.Join(pick(m, slices.Concat(m.units, []string{"data", "data/sub", "data-2"})...), pick(m, "a.txt", "b.txt", "c.sh", "é 1.txt", "README.md"))
}

func newModel(seed uint64) *model {
	m := &model{Rand: rand.New(rand.NewPCG(seed, 0)), files: tree{}, names: map[string]string{}, calls: map[string][]string{}, reads: map[string][]string{}}
	var modules []string
	for i := range 9 {
		dir := fmt.Sprintf("%s%d", pick(m, "u", "u-", "my u"), i)
		if len(m.units) > 0 && m.IntN(3) == 0 {
			dir = pick(m, m.units...) + "/" + dir
		}
		if m.units = append(m.units, dir); i%3 == 0 {
			modules = append(modules, dir)
		}
	}
	for i, dir := range m.units {
		up := strings.Repeat("../", strings.Count(dir, "/")+1)
		switch {
		case i%3 == 0:
			m.writeTerraform(dir, up, modules)
		case i%4 == 0:
			script := m.dataPath()
			m.names[dir], m.reads[dir] = "image:"+path.Base(dir), []string{script}
			m.files[dir+"/t.pkr.hcl"] = template("t", shell("${path.root}/"+up+script))
		default:
			m.names[dir], m.files[dir+"/backend.tf"] = dir, backend(dir)
			m.writeTerraform(dir, up, modules)
		}
	}
	for range 15 {
		m.files[m.dataPath()] = "1"
	}
	return m
}

func (m *model) writeTerraform(dir, up string, modules []string) {
	m.files[dir+"/main.tf"] = ""
	for i := range m.IntN(4) {
		target, name := m.dataPath(), fmt.Sprintf("%s/f%d.tf", dir, i)
		full := "${path.module}/" + up + target
		switch m.IntN(7) {
		case 0, 1:
			callee := pick(m, modules...)
			m.calls[dir] = append(m.calls[dir], callee)
			m.files[name] = call(up + callee)
			continue
		case 2:
			m.files[name+".json"] = fmt.Sprintf(`{"output": {"o": {"value": "${file(\"%s\")}"}}}`, full)
		case 3:
			target = path.Dir(target) + "/*.txt"
			m.files[name] = output(`fileset("${path.module}/` + up + path.Dir(target) + `", "*.txt")`)
		case 4:
			m.files[fmt.Sprintf("%s/link%d", dir, i)] = link + up + target
		case 5:
			m.files[name] = fmt.Sprintf("locals { p%d = %q }\n", i, full) + output(fmt.Sprintf("<<X\n${filesha1(local.p%d)}\nX", i))
		default:
			m.files[name] = resource("a_b", `c = file("`+full+`")`) + pick(m, "", "tags { \"old\" = 1 }\n")
		}
		m.reads[dir] = append(m.reads[dir], target)
	}
}

// depends is the oracle: whether dir, or a module that it leads to, owns or reads a file.
func (m *model) depends(dir, file string, seen map[string]bool) bool {
	if seen[dir] {
		return false
	}
	seen[dir] = true
	owner := path.Dir(file)
	return owner == dir && path.Ext(file) != ".md" ||
		slices.ContainsFunc(m.reads[dir], func(glob string) bool { matched, _ := path.Match(glob, file); return matched }) ||
		slices.ContainsFunc(m.calls[dir], func(callee string) bool { return m.depends(callee, file, seen) })
}

func (m *model) edit() tree {
	edits := tree{}
	for range 1 + m.IntN(2) {
		if name := pick(m, m.units...) + "/main.tf"; m.IntN(4) == 0 && m.files[name] == "" && m.names[path.Dir(name)] == path.Dir(name) {
			edits[name] = "# edited"
		} else {
			edits[m.dataPath()] = pick(m, "2", deleted, runnable+"1")
		}
	}
	return m.files.with(edits)
}

func (m *model) expected(edited tree) []string {
	var names []string
	for _, file := range slices.Concat(slices.Collect(maps.Keys(m.files)), slices.Collect(maps.Keys(edited))) {
		before, was := m.files[file]
		after, is := edited[file]
		for dir, name := range m.names {
			if (before != after || was != is) && m.depends(dir, file, map[string]bool{}) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func TestRandomEditsAgainstAnOracle(t *testing.T) {
	const seeds, editsEach = 100, 8
	var models []*model
	var trees []tree
	for seed := range uint64(seeds) {
		m := newModel(seed)
		models, trees = append(models, m), append(trees, m.files)
		for range editsEach {
			trees = append(trees, m.edit())
		}
	}
	commits := snapshots(t, trees...)
	for seed, m := range models {
		first := seed * (editsEach + 1)
		before := checkedGraph(t, commits[first])
		for at := first + 1; at <= first+editsEach; at++ {
			delta := compare(t, commits[first], commits[at])
			got := slices.Collect(maps.Keys(delta.Stacks))
			after := checkedGraph(t, commits[at])
			for _, stack := range after.Stacks {
				if old := before.Stack(stack.Name); old != nil {
					expect(t, "a new fingerprint for "+stack.Name, stack.Fingerprint != old.Fingerprint, delta.Stacks[stack.Name] != nil)
				}
			}
			for _, image := range after.Images {
				_, isSelected := delta.Images[image.Name]
				if expect(t, "a new digest for "+image.Name, image.Digest != before.Image(image.Name).Digest, isSelected); isSelected {
					got = append(got, "image:"+image.Name)
				}
			}
			slices.Sort(got)
			if expect(t, "selection", got, m.expected(trees[at])); t.Failed() {
				t.Fatalf("seed %d, edit %d: %v", seed, at-first, delta)
			}
		}
	}
}

// checkedGraph also holds the lazy reading of one stack to the plain reading of all.
func checkedGraph(t *testing.T, snapshot *gitrepo.Snapshot) *graph.Graph {
	g, err := project(t, snapshot).Graph()
	testkit.Must(t, err)
	want := g.Stacks[int(snapshot.Root().ID[0])%len(g.Stacks)]
	got, err := project(t, snapshot).Stack(want.Name)
	testkit.Must(t, err)
	got.Fingerprint = want.Fingerprint
	expect(t, "a stack read alone", got, want)
	return g
}
