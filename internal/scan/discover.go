package scan

import (
	"errors"
	"path"
	"slices"
	"strings"

	"pipeline-gen/internal/gitrepo"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/scan/files"
)

// contents holds a project's images and stacks, before the dependencies between them are worked out.
type contents struct {
	layout *layout
	// images and stacks are sorted by name.
	images []*image
	stacks []*stack
	// codeDirs are the directories with Terraform code, and units those of Terragrunt, while `terragrunt` is off.
	codeDirs, units []string
	// idleFiles are the Terragrunt files that give Terraform nothing to run.
	idleFiles []string
	// problems make the project unusable. They are stored instead of returned, so that a broken
	// base can still be compared with the commit that mends it.
	problems          []string
	warnings, leftOut []notice.Warning
	// read caches readFiles.
	read map[string]bool
	// inDir caches the stacks of each directory.
	inDir map[string][]*stack
}

func (c *contents) stack(name string) *stack {
	return graph.Find(c.stacks, name, func(s *stack) string { return s.Name })
}

func (c *contents) image(name string) *image {
	return graph.Find(c.images, name, func(i *image) string { return i.Name })
}

func (c *contents) stackNames() []string {
	return mapped(c.stacks, func(s *stack) string { return s.Name })
}

func (c *contents) imageNames() []string {
	return mapped(c.images, func(i *image) string { return i.Name })
}

func mapped[From, To any](from []From, convert func(From) To) []To {
	var to []To
	for _, item := range from {
		to = append(to, convert(item))
	}
	return to
}

func joinProblems(problems []string) error { return errors.New(strings.Join(problems, "\n")) }

// read finds and reads every image and stack. It fails only if the snapshot cannot be read.
func (p *Project) read() (*contents, error) {
	return untilCanceled(p, func() (*contents, error) {
		if p.contents == nil {
			layout := p.search()
			finish := p.tree.Preload(layout.code)
			found := &contents{layout: &layout, problems: p.configProblems()}
			found.codeDirs = layout.terraform
			p.readStacks(found, layout)
			holdForWorkspaces(found)
			p.readUpstreams(found)
			p.readImages(found, layout.packer)
			finish()
			p.contents = found
		}
		return p.contents, p.tree.Err()
	})
}

// layout lists the directories whose file names suggest each tool.
type layout struct {
	terraform, terragrunt, stackFiles, packer []string
	// code holds the files to parse. A shared layout has only those that changed.
	code []files.File
}

// vendored directories hold other people's code.
var vendored = []string{".terraform", ".terragrunt-cache", "node_modules"}

func (p *Project) search() (found layout) {
	if p.shared.layout != nil {
		return *p.shared.layout
	}
	p.tree.Find(p.root, p.isSearched, func(dir string, entries []gitrepo.Entry) {
		for _, entry := range entries {
			var list *[]string
			switch name := entry.Name; {
			case entry.Mode == gitrepo.Directory || entry.Mode == gitrepo.Submodule:
				continue
			case files.IsTerraformCode(name):
				list = &found.terraform
			case name == files.TerragruntFile, name == files.TerragruntJSONFile && p.config.Terragrunt:
				list = &found.terragrunt
			case name == files.TerragruntStackFile && p.config.Terragrunt:
				list = &found.stackFiles
			case files.IsPackerCode(name) || files.MayBeLegacyTemplate(name):
				list = &found.packer
			case p.config.Terragrunt && strings.HasSuffix(name, ".hcl") && !strings.HasPrefix(name, "."):
				// The file is preloaded because units are likely to include it, and a partial clone would fetch it
				// alone.
			default:
				continue
			}
			found.code = append(found.code, files.File{Path: files.Join(dir, entry.Name), ID: entry.ID, Mode: entry.Mode})
			if list != nil && (len(*list) == 0 || (*list)[len(*list)-1] != dir) {
				*list = append(*list, dir)
			}
		}
	})
	for _, dirs := range [][]string{found.terraform, found.terragrunt, found.stackFiles, found.packer} {
		slices.Sort(dirs)
	}
	return found
}

func (p *Project) isSearched(dir string) bool {
	return !slices.Contains(vendored, path.Base(dir)) && !p.isIgnored(dir)
}

func (p *Project) isIgnored(name string) bool { return p.matchesAny(p.config.Ignore, name) }

func (p *Project) matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return files.MatchBelow(pattern, p.relative(name)) })
}
