package forecast

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

const remoteState = "terraform_remote_state"

// Code is a root module that has been initialised.
type Code struct {
	// Dir and DataDir are absolute.
	Dir, DataDir string
	Tofu         bool
	// Env and VarArgs are what Terraform gets.
	Env     map[string]string
	VarArgs []string
}

// Rewrite returns the files that differ in a forecast, by their absolute paths. It writes only under Scratch.
func (s *Scene) Rewrite(code Code) (map[string]string, error) {
	dirs, err := moduleDirs(code.DataDir)
	if err != nil {
		return nil, err
	}
	inputs, err := s.unknownInputs(code)
	if err != nil {
		return nil, err
	}
	coming, err := s.coming()
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	for _, dir := range dirs {
		path := dir
		if !filepath.IsAbs(dir) {
			path = filepath.Join(code.Dir, dir)
		}
		m, err := readModule(path, code.Tofu)
		if err != nil {
			return nil, err
		}
		if dir == "." {
			m.eachBlock("variable", func(f *file, block *hclsyntax.Block) {
				if given, isUnknown := inputs[block.Labels[0]]; isUnknown {
					m.replaceInput(f, block, given)
				}
			})
		}
		if s.missesJSON(m, dir == ".", inputs) {
			return nil, InJSON
		}
		s.rewriteModule(m, coming)
		if filepath.IsAbs(dir) && m.added.Len() > 0 {
			return nil, OutOfReach
		}
		// A new file would show in a fileset() of the directory.
		if at := slices.IndexFunc(m.files, func(f *file) bool { return !f.isOverride() }); at >= 0 && m.added.Len() > 0 {
			m.files[at].insert(hcl.Pos{Byte: len(m.files[at].source)}, "\n"+m.added.String())
		}
		for _, f := range m.files {
			if len(f.edits) > 0 {
				files[filepath.Join(path, f.name)] = f.edited(0, len(f.source))
			}
		}
	}
	if !s.hasRead && len(s.found) == 0 {
		return nil, NoRead
	}
	return files, nil
}

// missesJSON reports whether a module's JSON may need an edit.
func (s *Scene) missesJSON(m *module, isRoot bool, inputs map[string]string) bool {
	mentions := func(word string) bool { return bytes.Contains(m.json, []byte(word)) }
	return mentions(remoteState) || s.hasUnknown() && mentions(`"provider"`) && mentions("${") ||
		isRoot && slices.ContainsFunc(slices.Collect(maps.Keys(inputs)), mentions)
}

// moduleDirs returns the directory of each module that init has installed, relative to the root module's.
func moduleDirs(dataDir string) ([]string, error) {
	var manifest struct{ Modules []struct{ Dir string } }
	content, err := os.ReadFile(filepath.Join(dataDir, "modules", "modules.json"))
	if err == nil {
		err = json.Unmarshal(content, &manifest)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading the list of modules: %w", err)
	}
	dirs := []string{"."}
	for _, module := range manifest.Modules {
		dirs = append(dirs, filepath.Clean(module.Dir))
	}
	return slices.Compact(slices.Sorted(slices.Values(dirs))), nil
}

func (s *Scene) rewriteModule(m *module, coming string) {
	hasUnknown := s.hasUnknown()
	s.aliasReads(m, coming)
	m.eachBlock("", func(f *file, block *hclsyntax.Block) {
		// These are evaluated before any data source is read.
		if block.Type == "variable" || block.Type == "terraform" {
			return
		}
		eachNode(block.Body, func(node hclsyntax.Node) {
			switch node := node.(type) {
			case *hclsyntax.ScopeTraversalExpr:
				m.redirect(f, node.Traversal)
			case *hclsyntax.FunctionCallExpr:
				if hasUnknown {
					sharpenLookup(f, node)
				}
			}
		})
	})
	if hasUnknown {
		m.eachBlock("provider", m.guardProvider)
	}
	if slices.ContainsFunc(s.Upstreams, func(upstream Upstream) bool { return upstream.IsNew }) {
		m.eachBlock("data", s.readEmptyIfNew)
	}
}

// aliasReads gives each read a local of the same shape, which has the coming outputs.
func (s *Scene) aliasReads(m *module, coming string) {
	shapes := map[string]string{}
	m.eachBlock("data", func(_ *file, block *hclsyntax.Block) {
		switch attrs := block.Body.Attributes; {
		case block.Labels[0] != remoteState:
		case attrs["count"] != nil:
			shapes[block.Labels[1]] = "[for read in %s : %s]"
		case attrs["for_each"] != nil:
			shapes[block.Labels[1]] = "{for key, read in %s : key => %s}"
		case shapes[block.Labels[1]] == "":
			shapes[block.Labels[1]] = "[for read in [%s] : %s][0]"
		}
	})
	if len(shapes) > 0 {
		s.hasRead = true
		m.added.WriteString(coming)
	}
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		reference, alias := "data."+remoteState+"."+name, prefix+"read_"+name
		m.aliases[reference] = "local." + alias
		fmt.Fprintf(&m.added, "locals {\n  %s = %s\n}\n", alias, fmt.Sprintf(shapes[name], reference, s.overlaid("read")))
	}
}

func (m *module) redirect(f *file, traversal hcl.Traversal) {
	reference := traversal.RootName()
	for _, step := range traversal[1:min(3, len(traversal))] {
		attr, isAttr := step.(hcl.TraverseAttr)
		if !isAttr {
			return
		}
		if reference += "." + attr.Name; m.aliases[reference] != "" {
			f.replace(hcl.RangeBetween(traversal[0].SourceRange(), attr.SrcRange), m.aliases[reference])
			return
		}
	}
}

// sharpenLookup keeps an element known while another is not. Terraform's lookup gives up on the whole map.
func sharpenLookup(f *file, call *hclsyntax.FunctionCallExpr) {
	if call.Name != "lookup" || call.ExpandFinal || len(call.Args) < 2 {
		return
	}
	result := "concat([for k, v in a[0] : v if k == tostring(a[1])], [lookup(a...)])[0]"
	// Outputs are an object, so a default needs no conversion.
	if len(call.Args) == 3 && strings.HasSuffix(f.text(call.Args[0].Range()), ".outputs") {
		result = "merge({(a[1]) = a[2]}, a[0])[a[1]]"
	}
	f.replace(hcl.RangeBetween(call.NameRange, call.OpenParenRange), "[for a in [[")
	f.replace(call.CloseParenRange, "]] : "+result+"][0]")
}

// guardProvider makes a provider wait for a count that fails if any of its settings is unknown.
// Many take an unknown setting for an unset one, and would plan against another account or host.
func (m *module) guardProvider(f *file, block *hclsyntax.Block) {
	// These are not the module's own values, or are unfit for a count and cannot come from a state.
	skipped := []string{"each", "ephemeral", "path", "terraform"}
	var references []hcl.Range
	var collect func(*hclsyntax.Body, []string)
	collect = func(body *hclsyntax.Body, skipped []string) {
		for _, name := range slices.Sorted(maps.Keys(body.Attributes)) {
			for _, traversal := range body.Attributes[name].Expr.Variables() {
				// OpenTofu evaluates a provider's own for_each before any data source.
				if !slices.Contains(skipped, traversal.RootName()) && (body != block.Body || name != "for_each") {
					references = append(references, traversal.SourceRange())
				}
			}
		}
		for _, inner := range body.Blocks {
			iterators := slices.Clone(inner.Labels)
			if iterator := inner.Body.Attributes["iterator"]; iterator != nil {
				iterators = append(iterators, hcl.ExprAsKeyword(iterator.Expr))
			}
			collect(inner.Body, slices.Concat(skipped, iterators))
		}
	}
	if collect(block.Body, skipped); len(references) == 0 {
		return
	}
	var values []string
	for _, at := range references {
		values = append(values, `try(jsonencode(`+f.edited(at.Start.Byte, at.End.Byte)+`), "")`)
	}
	name := fmt.Sprintf("%sprovider_%d", prefix, m.added.Len())
	fmt.Fprintf(&m.added, "data %q %q {\n  count   = length(split(\"-\", md5(join(\"\", [%s])))) - 1\n  backend = \"local\"\n}\n", remoteState, name, strings.Join(values, ", "))
	f.insert(references[0].Start, "[")
	f.insert(references[0].End, ", data."+remoteState+"."+name+"][0]")
}

// readEmptyIfNew turns a read of a state that does not exist yet, which would fail, to an empty one.
func (s *Scene) readEmptyIfNew(f *file, block *hclsyntax.Block) {
	attrs := block.Body.Attributes
	if block.Labels[0] != remoteState || f.isOverride() || attrs["backend"] == nil || attrs["config"] == nil {
		return
	}
	given := map[string]string{"workspace": "null"}
	instead := map[string]string{"backend": `"local"`, "config": "{path = p}", "workspace": `"default"`}
	for name := range instead {
		if attrs[name] != nil {
			given[name] = f.take(attrs[name].Expr)
		}
	}
	read := fmt.Sprintf("{backend = %s, config = %s, workspace = %s}", given["backend"], given["config"], given["workspace"])
	for name, value := range instead {
		if attr := attrs[name]; attr != nil {
			f.drop(attr.Expr.Range())
			f.replace(attr.Expr.Range(), fmt.Sprintf(`[for p in [lookup(local.%sempty, %s, "")] : [%s, %s][p == "" ? 0 : 1]][0]`, prefix, addressOf(read, s.View), given[name], value))
		}
	}
}
