package report

import (
	"fmt"
	"strings"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
)

// CommentRow is one image, channel or stack.
type CommentRow struct {
	Name string
	record.Progress
	Shown                   record.Shown
	AMIs                    []record.AMI
	Failure, Text, Approver string
}

// Read fills in the rows. A record that cannot be read leaves its row with the status and counts alone.
func (c *Comment) Read(board record.Board, records record.Reader, showsValues func(stack string) bool) {
	newRow := func(item record.Item, progress record.Progress) CommentRow {
		row := CommentRow{Name: item.Name, Progress: progress}
		if row.Status.IsFailure() || row.Status == record.StatusPending {
			row.Failure, _ = records.Get(records.Keys.Failure(item))
		}
		return row
	}
	for _, image := range c.Decision.Of(record.Image) {
		item := record.ImageItem(image.Name)
		if image.Do == record.Reuse {
			c.Images = append(c.Images, CommentRow{
				Name: image.Name, Progress: record.Progress{Status: record.StatusReused}, AMIs: image.Known.AMIs,
			})
		} else if image.HasStep() {
			row := newRow(item, board.OfTask(image))
			if built, _ := records.Built(image.Name); built != nil {
				row.AMIs = built.AMIs
			}
			c.Images = append(c.Images, row)
		}
	}
	for _, channel := range c.Decision.Of(record.Channel) {
		if item := record.ChannelItem(channel.Name); channel.HasStep() {
			c.Images = append(c.Images, newRow(item, board.Of(item)))
		}
	}
	progress := stackProgress(c.Decision, board)
	for _, stack := range c.Decision.Of(record.Stack) {
		item := record.StackItem(stack.Name)
		row := newRow(item, progress[stack.Name])
		if !row.isQuiet() {
			if shown, _ := records.Shown(stack.Name); shown != nil {
				row.Shown = *shown
			}
			if showsValues(stack.Name) {
				row.Text, _ = records.Get(records.Keys.PlanText(stack.Name))
			}
		}
		if row.Status == record.StatusApplied {
			if entry, _ := records.Entry(stack.ID); entry != nil && entry.LastApply != nil {
				row.Approver = entry.LastApply.Approver
			}
		}
		c.Stacks = append(c.Stacks, row)
	}
}

func (r CommentRow) isQuiet() bool { return appearances[r.Status].rank == quiet }

func (r CommentRow) destroys() int { return r.Counts.Destroy + r.Counts.Replace }

// urgency is 0 for a row that a reviewer may skim.
func (r CommentRow) urgency() int {
	switch {
	case r.Status.IsFailure():
		return 3
	case r.destroys()+r.Counts.Invoke > 0:
		return 2
	case len(r.Shown.Warnings) > 0 || r.Shown.Differs || r.Failure != "" || r.Status == record.StatusUnforeseen:
		return 1
	}
	return 0
}

func (r CommentRow) label() string {
	if r.Status == "" {
		return "⏳ not run"
	}
	return appearances[r.Status].label
}

// result is a row's counts, after its status unless that is the usual one of a preview.
func (r CommentRow) result() string {
	var lines []string
	if r.Status != record.StatusPlanned {
		lines = append(lines, r.label())
	}
	if r.Approver != "" {
		lines[0] += ", approved by " + code(r.Approver)
	}
	if counts := countsCell(r.Counts); counts != "" {
		lines = append(lines, counts)
	}
	return strings.Join(lines, "<br>")
}

var dangerIcons = map[string]string{"destroy": "🔴 ", "replace": "🔴 ", "unknown": "🔴 ", "invoke": "🟠 ", "forget": "🟠 "}

// detail is what there is to read about a stack: its failure, its warnings and its first changes.
func (c Comment) detail(row CommentRow) string {
	var lines []string
	if row.Failure != "" {
		lines = append(lines, inert(row.Failure))
	}
	if c.Detail == config.CommentCounts {
		if row.Shown.Differs {
			lines = append(lines, "⚠️ not the plan that was previewed")
		}
		if len(row.Shown.Warnings) > 0 {
			lines = append(lines, "⚠️ has warnings")
		}
		return strings.Join(lines, "<br>")
	}
	if row.Shown.Because != "" {
		lines = append(lines, "🔮 "+inert(notice.ForecastOf.With(row.Shown.Because).Text))
	} else if row.Status == record.StatusUnforeseen && len(row.Shown.Warnings) == 0 {
		lines = append(lines, inert(row.Note))
	}
	if row.Shown.Differs {
		lines = append(lines, "⚠️ "+inert(row.Shown.Compared))
	}
	for _, warning := range row.Shown.Warnings {
		lines = append(lines, "⚠️ "+inert(warning))
	}
	const routineChanges, dangerousChanges = 3, 20
	for i, change := range row.Shown.Changes {
		if icon := dangerIcons[change.Action]; i < routineChanges || icon != "" && i < dangerousChanges {
			lines = append(lines, icon+inert(change.Action)+" "+code(strings.TrimPrefix(change.Address, change.Action+".")))
			continue
		}
		row.Shown.More += len(row.Shown.Changes) - i
		break
	}
	if row.Shown.More > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", row.Shown.More))
	}
	return strings.Join(lines, "<br>")
}
