package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
)

// Explanation is every image and stack, selected or not, and why. Its JSON is
// part of the interface: fields may be added, never changed.
type Explanation struct {
	Kind     record.Kind `json:"kind"`
	Commit   string      `json:"commit"`
	Basis    string      `json:"basis"`
	Rollback bool        `json:"rollback"`
	Images   []Explained `json:"images"`
	Stacks   []Explained `json:"stacks"`
	Warnings []string    `json:"warnings"`
	// LeftOut describes the Packer templates that make no AMI.
	LeftOut []string `json:"left_out,omitempty"`

	decision *record.Decision
}

// Explained is one image, which has a Path, or one stack, which has a Dir.
type Explained struct {
	Name         string          `json:"name"`
	Path         string          `json:"path,omitempty"`
	Dir          string          `json:"dir,omitempty"`
	Selected     bool            `json:"selected"`
	Reasons      []notice.Reason `json:"reasons"`
	ValidateOnly notice.Reason   `json:"validate_only,omitzero"`
	Parent       string          `json:"parent,omitempty"`
	Launches     []string        `json:"launches,omitempty"`
	// Channels are those that an image has, or that a stack launches from, as "web:production".
	Channels []string `json:"channels,omitempty"`
	Needs    []string `json:"needs,omitempty"`
	After    []string `json:"after,omitempty"`
	// Conditional is set for every stack. It is true for one that is planned only if an output of another moves.
	Conditional *bool `json:"conditional,omitempty"`
	condition   notice.Reason
	// Frozen is the reason for a stack's freeze. Orphan marks one whose code is gone.
	Frozen string `json:"frozen,omitempty"`
	Orphan bool   `json:"orphan,omitempty"`
	// Problems are the reasons why its job would fail, or work on the wrong thing, as it is configured.
	Problems []string `json:"problems"`
	// Inputs is filled only for an item that was asked for by name.
	Inputs []Input `json:"inputs,omitempty"`
	// Hashed lists all that the fingerprint covers, for an image that was asked for by name.
	Hashed []string `json:"hashed,omitempty"`
}

// Input is a graph.Input, as JSON.
type Input struct {
	Path string `json:"path"`
	Why  string `json:"why"`
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

// Explain lays a decision over its graph. With a name, it keeps only what has that name, and adds its inputs.
func Explain(g *graph.Graph, decision *record.Decision, name string) Explanation {
	e := Explanation{
		Kind: decision.Kind, Commit: decision.Commit, Basis: decision.Basis, Rollback: decision.Rollback,
		Images: []Explained{}, Stacks: []Explained{}, Warnings: append([]string{}, decision.Warnings...), decision: decision,
	}
	keep := func(list *[]Explained, item Explained, inputs []graph.Input, problems []notice.Warning) {
		if name != "" && item.Name != name {
			return
		}
		if name != "" {
			for _, input := range inputs {
				item.Inputs = append(item.Inputs, Input{input.Path, input.Why, input.File, input.Line})
			}
		}
		item.Reasons, item.Problems = append([]notice.Reason{}, item.Reasons...), append([]string{}, notice.Texts(problems)...)
		*list = append(*list, item)
	}
	for _, image := range g.Images {
		item := Explained{Name: image.Name, Path: image.Path, Parent: image.ParentName()}
		task := decision.On(record.ImageItem(image.Name))
		if item.Selected, item.Reasons = task.HasStep(), task.Reasons; task.Do == record.Reuse {
			item.Reasons = []notice.Reason{notice.AlreadyBuilt.With(strings.TrimRight(" "+task.Known.MadeBy, " "))}
		}
		for _, channel := range image.Channels {
			item.Channels = append(item.Channels, config.ChannelName(image.Name, channel.Name))
		}
		if image.Name == name {
			item.Hashed = image.Hashed()
		}
		keep(&e.Images, item, image.Inputs, image.Problems)
	}
	tasks := map[string]record.Task{}
	for _, task := range decision.Of(record.Stack) {
		tasks[task.Name] = task
	}
	for _, stack := range g.Stacks {
		task, selected := tasks[stack.Name]
		if !selected {
			task.Rules.Frozen = stack.Settings.Frozen
		}
		keep(&e.Stacks, Explained{
			Name: stack.Name, Dir: stack.Dir, Selected: selected, Reasons: task.Reasons, ValidateOnly: stack.ValidateOnly,
			Frozen: task.Rules.Frozen, Conditional: new(task.IsConditional()), condition: condition(task),
			Launches: stack.Images(), Channels: stack.Channels, Needs: slices.Concat(stack.Needs, stack.CyclicReads), After: stack.After,
		}, stack.Inputs, stack.Problems)
	}
	for _, task := range decision.Tasks {
		if task.Commit != "" {
			keep(&e.Stacks, Explained{Name: task.Name, Dir: task.Dir, Selected: true, Reasons: task.Reasons, Orphan: true, Conditional: new(false)}, nil, nil)
		}
	}
	if name == "" {
		e.LeftOut = notice.Texts(g.LeftOut)
	} else {
		e.Warnings = []string{}
		for _, warning := range g.Warnings {
			if warning.Image == name || warning.Stack == name {
				e.Warnings = append(e.Warnings, warning.Text)
			}
		}
	}
	return e
}

// JSON writes any result as indented JSON.
func JSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// Text writes the explanation for people.
func (e Explanation) Text(w io.Writer, style Style) {
	fmt.Fprintf(w, "%s\n%s\n", style.bold(fmt.Sprintf("A %s build of %.12s selects %s.", e.Kind, e.Commit, cmp.Or(selected(e.decision), "nothing: there is nothing to do"))), Printable(e.Basis))
	if e.Rollback {
		fmt.Fprintln(w, "This is a rollback: every apply asks.")
	}
	for i, items := range [][]Explained{e.Images, e.Stacks} {
		if len(items) > 0 {
			fmt.Fprintf(w, "\n%s\n", style.bold([]string{"Images", "Stacks"}[i]))
		}
		for _, item := range items {
			item.text(w, style, e.decision.Everything)
		}
	}
	if len(e.LeftOut) > 0 {
		fmt.Fprintf(w, "\n%s\n", style.bold("Left out"))
	}
	for _, text := range e.LeftOut {
		fmt.Fprintln(w, " ", oneLine(text))
	}
	if len(e.Warnings) > 0 {
		fmt.Fprintln(w)
	}
	Warnings(w, style, e.Warnings)
}

func (item Explained) text(w io.Writer, style Style, everything notice.Reason) {
	if item.Selected {
		fmt.Fprintf(w, "  %s %s\n", style.green("*"), oneLine(item.Name))
	} else {
		fmt.Fprintln(w, style.dim("  - "+oneLine(item.Name)+" (not selected)"))
	}
	// The heading has said why everything is selected.
	why := record.Abridge(notice.Texts(slices.DeleteFunc(slices.Clone(item.Reasons), func(reason notice.Reason) bool { return reason == everything })), 5)
	if !item.ValidateOnly.IsZero() {
		why = append([]string{notice.OnlyValidated.With(item.ValidateOnly).Text}, why...)
	}
	if item.Conditional != nil && *item.Conditional {
		why = append(why, item.condition.Text)
	}
	if item.Frozen != "" {
		why = append(why, "frozen: "+item.Frozen)
	}
	for _, reason := range why {
		fmt.Fprintf(w, "      %s\n", oneLine(reason))
	}
	for _, problem := range item.Problems {
		fmt.Fprintf(w, "      %s %s\n", style.yellow("Problem:"), oneLine(problem))
	}
	if len(item.Inputs) == 0 {
		return
	}
	fmt.Fprintln(w, "    Inputs:")
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, input := range item.Inputs {
		why := input.Why
		if input.File != "" {
			why += fmt.Sprintf(" at %s:%d", input.File, input.Line)
		}
		fmt.Fprintf(table, "      %s\t%s\n", oneLine(input.Path), oneLine(why))
	}
	_ = table.Flush()
	if len(item.Hashed) > 0 {
		fmt.Fprintln(w, "    Its fingerprint covers:")
	}
	for _, line := range item.Hashed {
		fmt.Fprintf(w, "      %s\n", oneLine(line))
	}
}
