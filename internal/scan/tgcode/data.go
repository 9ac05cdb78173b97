package tgcode

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"pipeline-gen/internal/scan/eval"
	"pipeline-gen/internal/scan/files"
	"pipeline-gen/internal/scan/inputs"
	"pipeline-gen/internal/scan/syntax"
	"pipeline-gen/internal/textfile"
)

// maxText is the size of the largest file whose content is worked with. A larger one is watched, and its content is unknown.
const maxText = 256 << 10

func (u *reading) text(file files.File) eval.Value {
	content, whole := u.tree.Text(file)
	if !whole || len(content) > maxText || !u.list.Budget.SpendOnText(len(content)) {
		return eval.Unknown
	}
	text, badLine := textfile.Decode(content)
	if badLine > 0 || strings.ContainsAny(text, eval.Wild+eval.Clock) {
		return eval.Unknown
	}
	return eval.Text(text)
}

// template renders a file as templatefile does, and watches what it reads in its turn.
func (s *scope) template(file files.File, variables eval.Value) eval.Value {
	text, exact := s.text(file).Exact()
	if !exact {
		if content, whole := s.tree.Text(file); !whole || inputs.MayCall(content) {
			s.list.NoteOverflow()
		}
		return eval.Unknown
	}
	if slices.Contains(s.rendering, file.Path) {
		return eval.Unknown
	}
	s.rendering = append(s.rendering, file.Path)
	defer func() { s.rendering = s.rendering[:len(s.rendering)-1] }()
	env, expr := eval.NewEnv(templateScope{s, variables}, &s.list.Budget), new(syntax.ParseTemplate(text, 1))
	evalReadingCalls(env, expr)
	return render(env, expr)
}

// templateScope has the functions of the file that renders a template, and only the variables that it is handed.
type templateScope struct {
	*scope
	variables eval.Value
}

func (t templateScope) Lookup(names []string) (eval.Value, int) {
	return t.list.Budget.Get(t.variables, names[0]), 1
}

// variablesIn returns what the var files at a path assign.
func (s *scope) variablesIn(site inputs.Site, dir string, name func() eval.Value) eval.Value {
	return s.read(site, dir, name, func(file files.File) eval.Value {
		return s.assignments(s.list.Parse(file, files.VariablesFormat(file.Via)))
	})
}

func (s *scope) assignments(outline *syntax.File) eval.Value {
	fields := make(map[string]eval.Value, len(outline.Attrs))
	for _, attr := range outline.Attrs {
		fields[attr.Name] = s.env().Constant().Attr(attr)
	}
	if outline.Problem != nil {
		fields[eval.Wild] = eval.Unknown
	}
	return eval.Map(fields)
}

type decodeKey struct{ function, text string }

// decode is jsondecode or yamldecode.
func (u *reading) decode(function string, value eval.Value) eval.Value {
	if len(value.Texts()) == 0 || len(value.Leaves()) > len(value.Texts()) {
		return value
	}
	var options []eval.Value
	for _, text := range value.Texts() {
		key := decodeKey{function, text}
		if _, cached := u.decoded[key]; !cached {
			u.decoded[key] = decodeText(key)
		}
		options = append(options, u.decoded[key])
	}
	return u.list.Budget.Union(options...)
}

func decodeText(key decodeKey) eval.Value {
	var data any
	var err error
	switch {
	case !eval.Known(key.text):
		return eval.Unknown
	case key.function == "yamldecode":
		err = yaml.Unmarshal([]byte(key.text), &data)
	default:
		decoder := json.NewDecoder(strings.NewReader(key.text))
		decoder.UseNumber()
		err = decoder.Decode(&data)
	}
	if err != nil {
		return eval.Unknown
	}
	return eval.FromJSON(plain(data))
}

// plain turns what YAML has beyond JSON into text. Terragrunt spells some of it otherwise, so that is unknown.
func plain(data any) any {
	switch data := data.(type) {
	case []any:
		for i, item := range data {
			data[i] = plain(item)
		}
	case map[string]any:
		for key, value := range data {
			data[key] = plain(value)
		}
	case map[any]any:
		fields := map[string]any{}
		for key, value := range data {
			fields[fmt.Sprint(key)] = plain(value)
		}
		return fields
	case float64, time.Time:
		return eval.Wild
	case string:
		if slices.Contains([]string{"y", "n", "yes", "no", "on", "off"}, strings.ToLower(data)) {
			return eval.Wild
		}
	}
	return data
}
