package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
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

// StackStatus is one stack's last apply, and what it still waits for.
type StackStatus struct {
	Name string `json:"name"`
	// State is "current", "pending", "manual", "orphaned" or "unknown".
	State     string        `json:"state"`
	LastApply *record.Apply `json:"last_apply"`
	Pending   []string      `json:"pending"`
	// Launched holds the AMIs that it was handed or looked up, when a build last settled it.
	Launched []string `json:"launched,omitempty"`
	// Frozen is the reason for its freeze.
	Frozen string `json:"frozen,omitempty"`
}

// ImageStatus is one image's published set.
type ImageStatus struct {
	Name string `json:"name"`
	// State is "current", "pending", "published" where history is not at hand, "revoked", "unpublished" or "unknown".
	State     string     `json:"state"`
	Published *image.Set `json:"published"`
	Pending   []string   `json:"pending"`
	// Stale says why PIPELINE_GEN_REFRESH=stale would refresh it.
	Stale string `json:"stale,omitempty"`
	// Channels gives each channel's set, or null for one that is empty.
	Channels map[string]*image.Set `json:"channels,omitempty"`
}

// Text writes the status as tables.
func (s Status) Text(w io.Writer, now time.Time) {
	var stacks, images [][]string
	header := []string{"STACK", "STATE", "COMMIT", "BUILD", "APPROVER", "APPLIED", "PENDING"}
	launches := slices.ContainsFunc(s.Stacks, func(stack StackStatus) bool { return len(stack.Launched) > 0 })
	if launches {
		header = append(header, "LAUNCHED")
	}
	for _, stack := range s.Stacks {
		row := []string{stack.Name, stack.State, "", "", "", "", strings.Join(record.Abridge(stack.Pending, 1), ", ")}
		if stack.Frozen != "" {
			row[1] += ", frozen"
		}
		if last := stack.LastApply; last != nil {
			copy(row[2:], []string{fmt.Sprintf("%.12s", last.Commit), fmt.Sprint(last.Build.Number), last.Approver, ago(now, last.At)})
		}
		if launches {
			row = append(row, strings.Join(stack.Launched, ","))
		}
		stacks = append(stacks, row)
	}
	for _, item := range s.Images {
		row := []string{item.Name, item.State, "", "", "", strings.Join(record.Abridge(item.Pending, 1), ", ")}
		if set := item.Published; set != nil {
			copy(row[2:], []string{AMIList(set.AMIs), ago(now, set.Created), shortCommit(set.Commit)})
		}
		if item.Stale != "" {
			row[1], row[5] = row[1]+", stale", cmp.Or(row[5], item.Stale)
		}
		images = append(images, row)
		for _, name := range slices.Sorted(maps.Keys(item.Channels)) {
			images = append(images, channelRow(item, name, now))
		}
	}
	textTable(w, header, stacks)
	if len(stacks) > 0 && len(images) > 0 {
		fmt.Fprintln(w)
	}
	textTable(w, []string{"IMAGE", "STATE", "PUBLISHED", "BUILT", "COMMIT", "PENDING"}, images)
}

func channelRow(item ImageStatus, name string, now time.Time) []string {
	set, state := item.Channels[name], "behind"
	switch {
	case set == nil:
		return []string{config.ChannelName(item.Name, name), "empty", "", "", "", ""}
	case set.Revoked:
		state = "revoked"
	case set.Published:
		state = "current"
	}
	return []string{config.ChannelName(item.Name, name), state, AMIList(set.AMIs), ago(now, set.Created), shortCommit(set.Commit), ""}
}

// Verdicts writes what prune decided, and returns how many sets are old.
func Verdicts(w io.Writer, verdicts []image.Verdict, now time.Time) (old int) {
	var rows [][]string
	for _, verdict := range verdicts {
		fate := "keep"
		if !verdict.Keep {
			fate, old = "old", old+1
		}
		if verdict.Deleted {
			fate = "deleted"
		}
		rows = append(rows, []string{verdict.Set.Image, AMIList(verdict.Set.AMIs), ago(now, verdict.Set.Created), fate, verdict.Why})
	}
	textTable(w, []string{"IMAGE", "AMIS", "BUILT", "VERDICT", "WHY"}, rows)
	return old
}

// AMIList writes AMIs as Packer does.
func AMIList(amis []record.AMI) string {
	var ids []string
	for _, ami := range amis {
		ids = append(ids, ami.Region+":"+ami.ID)
	}
	return strings.Join(ids, ",")
}

// shortCommit keeps the mark of an image built from uncommitted edits.
func shortCommit(commit string) string {
	id, _, _ := strings.Cut(commit, "-")
	return fmt.Sprintf("%.12s%s", id, commit[len(id):])
}

func ago(now, then time.Time) string {
	switch age := max(0, now.Sub(then)); {
	case then.IsZero():
		return ""
	case age < time.Hour:
		return Plural(int(age.Minutes()), "minute") + " ago"
	case age < 48*time.Hour:
		return Plural(int(age.Hours()), "hour") + " ago"
	default:
		return Plural(int(age.Hours()/24), "day") + " ago"
	}
}

func textTable(w io.Writer, header []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{header}, rows...) {
		for i, cell := range row {
			row[i] = cmp.Or(oneLine(cell), "-")
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	_ = table.Flush()
}

// Severity is how much a finding matters.
type Severity string

// The severities.
const (
	Fine Severity = "ok"
	// Unchecked is something that cannot be seen from here.
	Unchecked Severity = "check"
	Warning   Severity = "warn"
	Problem   Severity = "FAIL"
)

// Finding is one result of doctor. Text includes the remedy, where one is needed.
type Finding struct {
	Severity Severity
	Text     string
}

// Write prints a finding, with its later lines indented.
func (f Finding) Write(w io.Writer, style Style) {
	paint := map[Severity]func(string) string{Fine: style.green, Unchecked: style.dim, Warning: style.yellow, Problem: style.red}[f.Severity]
	fmt.Fprintf(w, "%s  %s\n", paint(fmt.Sprintf("%-5s", f.Severity)), strings.ReplaceAll(Printable(f.Text), "\n", "\n       "))
}
