package record

import (
	"cmp"
	"fmt"
	"slices"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/notice"
)

// Kind says what a build may do.
type Kind string

// The kinds of build. Only a deploy build publishes and applies.
const (
	Deploy  Kind = "deploy"
	Preview Kind = "preview"
	Drift   Kind = "drift"
)

// Decision is what generate selected. It holds all that is needed to make the
// same pipeline and summary again, and all that a later build carries forward.
type Decision struct {
	Kind   Kind   `json:"kind"`
	Commit string `json:"commit"`
	// Root is the project's directory in the repository, "." for its top; empty in the first release's records.
	Root string `json:"root,omitempty"`
	// Late marks a push that came after a newer commit's. It selects nothing, and is recorded as a preview, so that no build starts from it.
	Late bool `json:"late,omitempty"`
	// Fresh marks a check for stale images that found none. It is recorded as Late is.
	Fresh bool `json:"fresh,omitempty"`
	// Proposer is who wrote the commit or started the build.
	Proposer string `json:"proposer,omitempty"`
	// OneOff marks a decision made against --base, which cannot be a later build's base.
	OneOff bool `json:"one_off,omitempty"`
	// Only marks a build that PIPELINE_GEN_ONLY has narrowed. It is also OneOff.
	Only bool `json:"only,omitempty"`
	// Blind says that earlier builds or the base's commit could not be read, so Orphans may lack some.
	Blind bool `json:"blind,omitempty"`
	// Copied says that a Rebuild has taken a destroy or the like from its original's variables.
	Copied   bool `json:"copied,omitempty"`
	Rollback bool `json:"rollback,omitempty"`
	Fork     bool `json:"fork,omitempty"`
	// HasToken says that generate could ask history, so the summary has promised that jobs will.
	HasToken bool `json:"has_token,omitempty"`
	// FoldValidate has plan jobs validate too, to keep a large build inside the job limit.
	FoldValidate bool `json:"fold_validate,omitempty"`
	MaxParallel  int  `json:"max_parallel,omitempty"`

	// PullRequest is nil when the build is not known to have one. Comment gives the build its comment step.
	PullRequest *PullRequest `json:"pull_request,omitempty"`
	Comment     bool         `json:"comment,omitempty"`
	// Basis says what the commit was compared with, or why everything is selected.
	Basis string `json:"basis"`
	// Everything is that reason. Each item has it too.
	Everything notice.Reason `json:"everything,omitzero"`
	Warnings   []string      `json:"warnings,omitempty"`

	// Images holds every image, parents first.
	Images []Image `json:"images,omitempty"`
	// Channels holds those that a deploy build has selected.
	Channels []Channel `json:"channels,omitempty"`
	// Stacks holds the selected stacks, each after those that it waits for.
	Stacks []Stack `json:"stacks,omitempty"`
	// Frozen gives the reason for each stack or orphan that is frozen, selected or not.
	Frozen           map[string]string `json:"frozen,omitempty"`
	Orphans          []Orphan          `json:"orphans,omitempty"`
	UnselectedStacks int               `json:"unselected_stacks,omitempty"`
}

// Orphan is a stack whose code is gone, and whose resources may not be.
type Orphan struct {
	Name string `json:"name"`
	Dir  string `json:"dir"`
	// Commit is the last that had it.
	Commit string `json:"commit"`
	State  string `json:"state,omitempty"`
	// ValidateOnly, Steps and FoundBy are as they were at that commit.
	ValidateOnly notice.Reason `json:"validate_only,omitzero"`
	Steps        config.Steps  `json:"steps,omitempty"`
	FoundBy      []string      `json:"found_by,omitempty"`
	// PlannedBy is the number of the last build known to have selected it, or 0. An earlier destroy does not clear it.
	PlannedBy int `json:"planned_by,omitempty"`
	// NewlyFrozen is as for a Stack: a destroy may be waiting in an older build.
	NewlyFrozen bool `json:"newly_frozen,omitempty"`
}

// Action is what a build does with an image.
type Action string

// The actions. On a deploy build, Build is followed by a publish.
const (
	Leave    Action = ""
	Build    Action = "build"
	Validate Action = "validate"
	// Reuse takes Known, which an earlier build of the branch made.
	Reuse Action = "reuse"
)

// Image is the decision on one image.
type Image struct {
	Name   string `json:"name"`
	Parent string `json:"parent,omitempty"`
	// Inputs hashes the inputs of the image and its ancestors.
	Inputs  string          `json:"inputs"`
	Action  Action          `json:"action,omitempty"`
	Reasons []notice.Reason `json:"reasons,omitempty"`
	// Refresh is the id of the build that asked for a new Packer run.
	Refresh string `json:"refresh,omitempty"`
	// Known is the last set known to have these inputs.
	Known *Built `json:"known,omitempty"`
	// Restore says that Known is what a Rebuild's original had, and comes before any other set.
	Restore bool `json:"restore,omitempty"`
}

// HasStep reports whether the image gets a job.
func (i Image) HasStep() bool { return i.Action == Build || i.Action == Validate }

// Channel is the decision to move one channel.
type Channel struct {
	// Name is as "web:production".
	Name    string          `json:"name"`
	Reasons []notice.Reason `json:"reasons,omitempty"`
	// After names the stacks that settle first. Launching are those of them that launch the image.
	After     []string `json:"after,omitempty"`
	Launching []string `json:"launching,omitempty"`
	// Stays gives it no step, and leaves it to a later build.
	Stays bool `json:"stays,omitempty"`
}

// Channel returns the decision on the named channel, or nil when this build does not move it.
func (d *Decision) Channel(name string) *Channel {
	if at := slices.IndexFunc(d.Channels, func(c Channel) bool { return c.Name == name && !c.Stays }); at >= 0 {
		return &d.Channels[at]
	}
	return nil
}

// Stack is the decision on one selected stack.
type Stack struct {
	Name    string          `json:"name"`
	Reasons []notice.Reason `json:"reasons,omitempty"`
	// ValidateOnly says why the stack is not planned.
	ValidateOnly notice.Reason `json:"validate_only,omitzero"`
	Launches     []string      `json:"launches,omitempty"`
	// LooksUp says that it finds one of the project's images by a lookup.
	LooksUp bool `json:"looks_up,omitempty"`
	// Channels names those that it launches from, and that this build moves.
	Channels []string `json:"channels,omitempty"`
	// After names the selected stacks that come first. Only a deploy build waits for them.
	After   []string `json:"after,omitempty"`
	Upfront bool     `json:"upfront,omitempty"`

	// OnlyIf makes the stack conditional: it is planned only if one of these outputs, of these stacks, moves in this build.
	OnlyIf map[string][]string `json:"only_if,omitempty"`
	// Group names the block that it shares with other stacks of its approval group.
	Group string `json:"group,omitempty"`
	// Frozen is the reason why it is only planned. AfterFrozen says that it waits for a stack which is, if that has changes.
	Frozen      string `json:"frozen,omitempty"`
	AfterFrozen bool   `json:"after_frozen,omitempty"`
	// NewlyFrozen says that older builds do not know of the freeze.
	NewlyFrozen bool `json:"newly_frozen,omitempty"`
	// Commit is the one to take an orphan's code from.
	Commit string `json:"commit,omitempty"`
	// Was is its name before a rename that has not settled yet.
	Was string `json:"was,omitempty"`
	// ValidateInPlan has its plan job validate it.
	ValidateInPlan bool `json:"validate_in_plan,omitempty"`

	// What the build's variables ask of this stack.
	Destroy   bool     `json:"destroy,omitempty"`
	Replace   []string `json:"replace,omitempty"`
	NewState  bool     `json:"new_state,omitempty"`
	Unprotect bool     `json:"unprotect,omitempty"`
	UnlockID  string   `json:"unlock,omitempty"`
}

// IsRequested reports whether a build's variables ask anything of the stack.
func (s Stack) IsRequested() bool {
	return s.Destroy || len(s.Replace) > 0 || s.NewState || s.Unprotect || s.UnlockID != ""
}

// IsConditional reports whether the stack is selected only because it reads the state of another.
func (s Stack) IsConditional() bool { return len(s.OnlyIf) > 0 }

// IsPlanned reports whether the pipeline plans the stack, and does not only validate it.
func (s Stack) IsPlanned() bool { return s.ValidateOnly.IsZero() }

// Image returns the decision on the named image, or nil.
func (d *Decision) Image(name string) *Image {
	if at := slices.IndexFunc(d.Images, func(i Image) bool { return i.Name == name }); at >= 0 {
		return &d.Images[at]
	}
	return nil
}

// Stack returns the decision on the named stack, or nil when it is not selected.
func (d *Decision) Stack(name string) *Stack {
	for i := range d.Stacks {
		if d.Stacks[i].Name == name {
			return &d.Stacks[i]
		}
	}
	return nil
}

// OnStack is Stack, with an empty choice for a stack that is not selected.
func (d *Decision) OnStack(name string) Stack { return *cmp.Or(d.Stack(name), &Stack{}) }

// OnImage is Image, with an empty choice for an image that the decision does not know.
func (d *Decision) OnImage(name string) Image { return *cmp.Or(d.Image(name), &Image{}) }

// Abridged returns a copy with at most the given number of reasons per item, and of warnings.
func (d *Decision) Abridged(reasons, warnings int) *Decision {
	short := *d
	short.Warnings = Abridge(d.Warnings, warnings)
	short.Images, short.Stacks = slices.Clone(d.Images), slices.Clone(d.Stacks)
	for i := range short.Images {
		short.Images[i].Reasons = notice.Stored(Abridge(notice.Texts(short.Images[i].Reasons), reasons)...)
	}
	for i := range short.Stacks {
		short.Stacks[i].Reasons = notice.Stored(Abridge(notice.Texts(short.Stacks[i].Reasons), reasons)...)
	}
	return &short
}

// Abridge keeps the first lines, and says how many more there are.
func Abridge(lines []string, keep int) []string {
	if keep == 0 {
		return nil
	}
	if len(lines) <= keep+1 {
		return lines
	}
	return append(lines[:keep:keep], fmt.Sprintf("and %d more", len(lines)-keep))
}

// Validates reports whether a stack gets a validate step.
func (d *Decision) Validates(s Stack) bool {
	return d.Kind != Drift && (!s.IsPlanned() || !d.FoldValidate && !s.ValidateInPlan && !s.IsConditional() && s.Commit == "")
}

// Plans reports whether a stack gets a plan step. A conditional one gets none on a preview, where it would read the other state as it is now.
func (d *Decision) Plans(s Stack) bool {
	return s.IsPlanned() && (d.Kind == Deploy || !s.IsConditional())
}

// Orphan returns the named orphan, or an empty one.
func (d *Decision) Orphan(name string) Orphan {
	if at := slices.IndexFunc(d.Orphans, func(o Orphan) bool { return o.Name == name }); at >= 0 {
		return d.Orphans[at]
	}
	return Orphan{}
}

// BreaksFreeze reports whether a narrowed build takes the stack through a freeze.
func (d *Decision) BreaksFreeze(s Stack) bool { return d.Only && d.Frozen[s.Name] != "" }

// Members returns the stacks that share a block.
func (d *Decision) Members(group string) []Stack {
	return slices.DeleteFunc(slices.Clone(d.Stacks), func(s Stack) bool { return s.Group != group })
}

// Items returns the channels that are selected, the images that are built, and the stacks that are planned.
func (d *Decision) Items() (items []Item) {
	for _, channel := range d.Channels {
		items = append(items, ChannelItem(channel.Name))
	}
	for _, image := range d.Images {
		if image.Action == Build {
			items = append(items, ImageItem(image.Name))
		}
	}
	for _, stack := range d.Stacks {
		if stack.IsPlanned() {
			items = append(items, StackItem(stack.Name))
		}
	}
	return items
}
