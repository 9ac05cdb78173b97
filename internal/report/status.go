package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/image"
	"pipeline-gen/internal/record"
)

// Status is what is deployed. Its JSON is part of the interface: fields may be added, never changed.
type Status struct {
	// Commit is the deploy branch's, which pending changes are measured against.
	Commit   string        `json:"commit"`
	Stacks   []StackStatus `json:"stacks"`
	Images   []ImageStatus `json:"images"`
	Warnings []string      `json:"warnings"`
}

// Phase is where a stack stands.
type Phase string

// The phases.
const (
	PhaseFailed     Phase = "failed"
	PhaseWaiting    Phase = "waiting"
	PhaseOrphan     Phase = "orphan"
	PhaseApplying   Phase = "applying"
	PhaseRollingOut Phase = "rolling-out"
	PhaseQueued     Phase = "queued"
	PhaseFrozen     Phase = "frozen"
	PhaseUnknown    Phase = "unknown"
	PhaseCurrent    Phase = "current"
)

// phases has what needs a person first.
var phases = []Phase{PhaseFailed, PhaseWaiting, PhaseOrphan, PhaseApplying, PhaseRollingOut, PhaseQueued, PhaseFrozen, PhaseUnknown, PhaseCurrent}

// StackStatus is one stack's last apply, and what it still waits for.
type StackStatus struct {
	Name string `json:"name"`
	// State is "current", "pending", "manual", "orphaned" or "unknown".
	State string `json:"state"`
	// Phase has held since a time, through the build at BuildURL. Detail says more of it.
	Phase    Phase     `json:"phase"`
	Since    time.Time `json:"since,omitzero"`
	BuildURL string    `json:"build_url"`
	Detail   string    `json:"detail,omitempty"`
	// Plan is the one that awaits approval.
	Plan      *record.Counts `json:"plan,omitempty"`
	LastApply *record.Apply  `json:"last_apply"`
	Pending   []string       `json:"pending"`
	// DriftedSince is null unless its last drift check found some, at the addresses in Drifted.
	DriftedSince *time.Time `json:"drifted_since"`
	Drifted      []string   `json:"drifted,omitempty"`
	// Launched holds the AMIs that it was last handed or looked up. Revoked holds the revoked ones that its hosts may run.
	Launched []string `json:"launched,omitempty"`
	Revoked  []string `json:"revoked,omitempty"`
	// Frozen is the reason for its freeze.
	Frozen string `json:"frozen,omitempty"`
	// ByHand is its last unlock or recovery.
	ByHand *record.Deed `json:"by_hand,omitempty"`
}

// ImageStatus is one image's published set.
type ImageStatus struct {
	Name string `json:"name"`
	// State is "current", "pending", "published" where there is no ledger, "revoked", "unpublished" or "unknown".
	State     string     `json:"state"`
	Published *image.Set `json:"published"`
	Pending   []string   `json:"pending"`
	// Stale says why PIPELINE_GEN_REFRESH=stale would refresh it.
	Stale string `json:"stale,omitempty"`
	// Channels gives each channel's set, or null for one that is empty.
	Channels map[string]*image.Set `json:"channels,omitempty"`
	// Stacks are those that run the published set.
	Stacks []string `json:"stacks,omitempty"`
}

func (s StackStatus) rank() int {
	rank := 2 * slices.Index(phases, s.Phase)
	if s.DriftedSince != nil || len(s.Revoked) > 0 {
		return min(rank, 2*slices.Index(phases, PhaseWaiting)+1)
	}
	return rank
}

// notes are what a person should know of a stack, beyond its phase.
func (s StackStatus) notes(now time.Time) (notes []string) {
	note := func(has bool, text string) {
		if has {
			notes = append(notes, text)
		}
	}
	note(s.Detail != "", s.Detail)
	note(s.Frozen != "", "frozen: "+s.Frozen)
	note(len(s.Revoked) > 0, "runs what is revoked: "+strings.Join(s.Revoked, ", "))
	if s.DriftedSince != nil {
		note(true, "drifted "+ago(now, *s.DriftedSince)+": "+strings.Join(s.Drifted, ", "))
	}
	return notes
}

// quietStacks is how many current stacks are listed one by one.
const quietStacks = 20

// Text writes a line for each stack and image, with more under those that need a person.
func (s Status) Text(w io.Writer, style Style, now time.Time) {
	stacks := slices.SortedStableFunc(slices.Values(s.Stacks), func(a, b StackStatus) int { return a.rank() - b.rank() })
	isQuiet := func(stack StackStatus) bool { return stack.Phase == PhaseCurrent && len(stack.notes(now)) == 0 }
	shown := slices.DeleteFunc(slices.Clone(stacks), isQuiet)
	if len(stacks)-len(shown) <= quietStacks {
		shown = stacks
	}
	if len(shown) > 0 {
		fmt.Fprintln(w, style.bold(fmt.Sprintf("%-12s %-15s %s", "PHASE", "SINCE", "STACK")))
	}
	for _, stack := range shown {
		stack.row(w, style, now)
	}
	if hidden := len(stacks) - len(shown); hidden > 0 {
		fmt.Fprintf(w, "%s %-15s %s\n", style.green(fmt.Sprintf("%-12s", PhaseCurrent)), "", Plural(hidden, "stack"))
	}
	if len(stacks) > 0 && len(s.Images) > 0 {
		fmt.Fprintln(w)
	}
	if len(s.Images) > 0 {
		fmt.Fprintln(w, style.bold(fmt.Sprintf("%-12s %-15s %s", "STATE", "BUILT", "IMAGE")))
	}
	for _, item := range s.Images {
		setRow(w, item.Name, item.State, item.Published, now)
		for _, note := range append(record.Abridge(item.Pending, 1), item.staleNote()...) {
			wrap(w, indent, note)
		}
		for _, name := range slices.Sorted(maps.Keys(item.Channels)) {
			setRow(w, config.ChannelName(item.Name, name), channelState(item.Channels[name]), item.Channels[name], now)
		}
	}
}

var indent = strings.Repeat(" ", 13)

func (s StackStatus) row(w io.Writer, style Style, now time.Time) {
	phase := fmt.Sprintf("%-12s", s.Phase)
	if paint := map[Phase]func(string) string{PhaseFailed: style.red, PhaseWaiting: style.yellow, PhaseOrphan: style.yellow, PhaseCurrent: style.green}[s.Phase]; paint != nil {
		phase = paint(phase)
	}
	fmt.Fprintf(w, "%s %-15s %s\n", phase, cmp.Or(ago(now, s.Since), "-"), oneLine(s.Name))
	for _, note := range s.notes(now) {
		wrap(w, indent, note)
	}
	if s.BuildURL != "" && s.Phase != PhaseCurrent && s.Phase != PhaseOrphan {
		wrap(w, indent, s.BuildURL)
	}
}

func (i ImageStatus) staleNote() []string {
	if i.Stale == "" {
		return nil
	}
	return []string{"stale: " + i.Stale}
}

func setRow(w io.Writer, name, state string, set *image.Set, now time.Time) {
	if set == nil {
		fmt.Fprintf(w, "%-12s %-15s %s\n", state, "-", oneLine(name))
		return
	}
	wrap(w, fmt.Sprintf("%-12s %-15s ", state, ago(now, set.Created)), name+" "+strings.ReplaceAll(AMIList(set.AMIs), ",", " "))
}

func channelState(set *image.Set) string {
	switch {
	case set == nil:
		return "empty"
	case set.Revoked:
		return "revoked"
	case set.Published:
		return "current"
	}
	return "behind"
}

// Detail writes all that is known of each stack and image.
func (s Status) Detail(w io.Writer, now time.Time) {
	for _, stack := range s.Stacks {
		fmt.Fprintln(w, "Stack", oneLine(stack.Name))
		fields(w, "phase", string(stack.Phase), "since", ago(now, stack.Since), "build", stack.BuildURL)
		for _, note := range stack.notes(now) {
			fields(w, "note", note)
		}
		fields(w, "pending", strings.Join(stack.Pending, "; "), "launched", strings.Join(stack.Launched, ", "))
		if last := stack.LastApply; last != nil {
			fields(w, "applied", fmt.Sprintf("%s, from commit %s", ago(now, last.At), shortCommit(last.Commit)), "in", last.Build.URL,
				"by hand", last.By, "proposer", last.Proposer, "approver", last.Approver)
		}
		if deed := stack.ByHand; deed != nil {
			fields(w, deed.What, ago(now, deed.At)+", by "+deed.By)
		}
	}
	for _, item := range s.Images {
		fmt.Fprintln(w, "Image", oneLine(item.Name))
		fields(w, "state", item.State, "pending", strings.Join(item.Pending, "; "), "stale", item.Stale)
		if set := item.Published; set != nil {
			fields(w, "published", AMIList(set.AMIs), "built", builtText(*set, now), "in", set.Build, "stacks", strings.Join(item.Stacks, ", "))
		}
		for _, name := range slices.Sorted(maps.Keys(item.Channels)) {
			text := name + " is " + channelState(item.Channels[name])
			if set := item.Channels[name]; set != nil {
				text += ", at " + AMIList(set.AMIs)
			}
			fields(w, "channel", text)
		}
	}
}
