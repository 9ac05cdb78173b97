package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
)

// openRows is how many stacks a summary shows unfolded.
const openRows = 15

// standing is how a status reads, and how much of a reviewer's attention it needs; lower is more.
type standing struct {
	rank  int
	label string
}

const (
	needsMending = iota
	needsReading
	underWay
	finished
	quiet
)

var standings = map[record.Status]standing{
	record.StatusFailed:     {needsMending, "❌ failed"},
	record.StatusAsking:     {needsReading, "✋ waiting for approval"},
	record.StatusPlanned:    {needsReading, "📝 planned"},
	record.StatusPending:    {needsReading, "⏸️ cannot be planned yet"},
	record.StatusStale:      {needsReading, "🔁 plan went stale"},
	record.StatusApplying:   {underWay, "🚀 applying"},
	"":                      {underWay, "⏳ to run"},
	record.StatusApplied:    {finished, "✅ applied"},
	record.StatusPublished:  {finished, "✅ published"},
	record.StatusPromoted:   {finished, "✅ promoted"},
	record.StatusBuilt:      {finished, "📦 built"},
	record.StatusReused:     {finished, "♻️ reused"},
	record.StatusSuperseded: {finished, "⏭️ superseded"},
	record.StatusValid:      {quiet, "✔️ valid"},
	record.StatusNotNeeded:  {quiet, "✔️ no plan needed"},
	record.StatusFrozen:     {needsReading, "🧊 frozen"},
	record.StatusHeld:       {needsReading, "🧊 waits for a freeze"},
	record.StatusUnchanged:  {quiet, "✔️ no changes"},
}

// Summary is the one annotation that shows a whole build: what runs, why, and how far it has got.
func Summary(project string, decision *record.Decision, board record.Board) Note {
	var p page
	p.line("<h3>%s: %s</h3>", escape(project), Headline(decision))
	if decision.Rollback {
		p.line("<p>⏪ <strong>This is a rollback:</strong> the deploy branch has moved past its commit. Every apply asks.</p>")
	}
	if decision.Fork {
		p.line("<p>🍴 This is a fork's code. Nothing runs until the block is answered.</p>")
	}
	p.line("<p>%s</p>", prose(decision.Basis))
	p.messages("⚠️", decision.Warnings)

	style := "info"
	var statuses []record.Status
	for _, image := range decision.Images {
		if image.HasStep() {
			statuses = append(statuses, board.Of(record.ImageItem(image.Name)).Status)
		}
	}
	for _, channel := range decision.Channels {
		if !channel.Stays {
			statuses = append(statuses, board.Of(record.ChannelItem(channel.Name)).Status)
		}
	}
	for _, stack := range decision.Stacks {
		statuses = append(statuses, progressOf(decision, stack, board).Status)
	}
	switch {
	case slices.Contains(statuses, record.StatusFailed):
		style = "error"
	case decision.Rollback || decision.Late || slices.Contains(statuses, record.StatusAsking):
		style = "warning"
	case !slices.ContainsFunc(statuses, func(s record.Status) bool { return standings[s].rank < finished || s == record.StatusSuperseded }):
		style = "success"
	}
	p.stacks(decision, board)
	p.images(decision, board)
	return Note{style, p.String()}
}

// Headline says in a few words what a build does.
func Headline(decision *record.Decision) string {
	what := selected(decision)
	if decision.Late {
		return "nothing to do, as a newer commit came first"
	}
	if decision.Fresh {
		return "nothing to do, as no image is stale"
	}
	if what == "" {
		return "nothing to do, as no image or stack is affected"
	}
	return map[record.Kind]string{record.Deploy: "deploying", record.Preview: "previewing", record.Drift: "checking for drift in"}[decision.Kind] + " " + what
}

func selected(decision *record.Decision) string {
	images := 0
	for _, image := range decision.Images {
		if image.HasStep() {
			images++
		}
	}
	var parts []string
	if images > 0 {
		parts = append(parts, Plural(images, "image"))
	}
	if images == 0 && len(decision.Channels) > 0 {
		parts = append(parts, Plural(len(decision.Channels), "channel"))
	}
	if len(decision.Stacks) > 0 {
		parts = append(parts, Plural(len(decision.Stacks), "stack"))
	}
	return strings.Join(parts, " and ")
}

func reasons(lines []notice.Reason) string {
	escaped := make([]string, len(lines))
	for i, line := range lines {
		escaped[i] = escape(line.Text)
	}
	return strings.Join(escaped, "<br>")
}

func (p *page) stacks(decision *record.Decision, board record.Board) {
	type row struct {
		record.Stack
		record.Progress
	}
	var rows []row
	for _, stack := range decision.Stacks {
		rows = append(rows, row{stack, progressOf(decision, stack, board)})
	}
	if len(rows) == 0 {
		return
	}
	// A few stacks read best in the order that they run; many, by what needs attention.
	shown := len(rows)
	if len(rows) > openRows {
		slices.SortStableFunc(rows, func(a, b row) int {
			return cmp.Or(cmp.Compare(standings[a.Status].rank, standings[b.Status].rank),
				cmp.Compare(b.Counts.Destroy+b.Counts.Replace, a.Counts.Destroy+a.Counts.Replace))
		})
		var labels []string
		for _, r := range rows {
			labels = append(labels, standings[r.Status].label)
		}
		p.line("<p>%s</p>", tally(labels))
		urgent := len(slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return standings[r.Status].rank > needsReading }))
		shown = max(openRows, min(urgent, 4*openRows))
		if calm := slices.IndexFunc(rows, func(r row) bool { return standings[r.Status].rank > underWay }); calm > 0 {
			shown = min(calm, shown)
		}
	}

	var cells [][]string
	for _, r := range rows {
		status := standings[r.Status].label
		if waits := unsettled(r.After, board); r.Status == "" && decision.Kind == record.Deploy && len(waits) > 0 {
			status = "⏳ after " + escape(strings.Join(record.Abridge(waits, 2), ", "))
		}
		why := r.Reasons
		if !r.IsPlanned() {
			why = append([]notice.Reason{notice.OnlyValidated.With(r.ValidateOnly)}, why...)
		}
		if r.Frozen != "" {
			why = append(notice.Stored("frozen: "+r.Frozen), why...)
		}
		if r.Note != "" {
			why = append(slices.Clip(why), notice.Stored(r.Note)...)
		} else if r.IsConditional() {
			why = []notice.Reason{condition(r.Stack)}
		}
		cells = append(cells, []string{code(r.Name), status, countsCell(r.Counts), reasons(why)})
	}
	header := []string{"Stack", "Status", "Plan", "Why"}
	// When everything is selected, the basis has given the one reason.
	if !decision.Everything.IsZero() && !slices.ContainsFunc(rows, func(r row) bool { return len(r.Reasons) > 1 || !r.IsPlanned() || r.Frozen != "" || r.Note != "" }) {
		header = header[:3]
	}
	// The jobs of a drift check record nothing, so there is no status to show.
	if decision.Kind == record.Drift {
		header = header[:1]
	}
	for i := range cells {
		cells[i] = cells[i][:len(header)]
	}
	p.table(header, cells[:shown], maxAnnotation/2)
	if rest := cells[shown:]; len(rest) > 0 {
		p.fold(Plural(len(rest), "more stack"), func() { p.table(header, rest, maxAnnotation*3/4) })
	}
}

// progressOf is the board's, but for a stack that has no job to report.
func progressOf(decision *record.Decision, stack record.Stack, board record.Board) record.Progress {
	if !decision.Validates(stack) && !decision.Plans(stack) {
		return record.Progress{Status: record.StatusNotNeeded}
	}
	return board.Of(record.StackItem(stack.Name))
}

func condition(stack record.Stack) notice.Reason {
	return notice.OnlyIfMoved.With(strings.Join(record.Abridge(slices.Sorted(maps.Keys(stack.OnlyIf)), 3), " or "))
}

func unsettled(names []string, board record.Board) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		status := board.Of(record.StackItem(name)).Status
		return status == record.StatusApplied || status == record.StatusUnchanged || status == record.StatusValid || status == record.StatusNotNeeded
	})
}

// tally counts labels, in the order that they first appear.
func tally(labels []string) string {
	var order []string
	counts := map[string]int{}
	for _, label := range labels {
		if counts[label]++; counts[label] == 1 {
			order = append(order, label)
		}
	}
	for i, label := range order {
		icon, words, _ := strings.Cut(label, " ")
		order[i] = fmt.Sprintf("%s <strong>%d</strong> %s", icon, counts[label], words)
	}
	return strings.Join(order, " · ")
}

func countsCell(counts record.Counts) string {
	if counts == (record.Counts{}) {
		return ""
	}
	dangerous := record.Counts{Destroy: counts.Destroy, Replace: counts.Replace, Invoke: counts.Invoke}
	safe := record.Counts{Add: counts.Add, Change: counts.Change, Other: counts.Other}
	var parts []string
	if dangerous != (record.Counts{}) {
		parts = append(parts, "🔴 <strong>"+CountsText(dangerous)+"</strong>")
	}
	if safe != (record.Counts{}) {
		parts = append(parts, CountsText(safe))
	}
	return strings.Join(parts, ", ")
}

func (p *page) images(decision *record.Decision, board record.Board) {
	var active, idle [][]string
	for _, image := range decision.Images {
		status := "not rebuilt"
		if image.Known != nil {
			status += ": made by " + buildLink(image.Known.MadeBy)
		}
		if image.HasStep() {
			status = standings[board.Of(record.ImageItem(image.Name)).Status].label
		}
		if image.Action == record.Leave {
			idle = append(idle, []string{code(image.Name), status, "unchanged"})
		} else {
			active = append(active, []string{code(image.Name), status, reasons(image.Reasons)})
		}
	}
	for _, channel := range decision.Channels {
		progress := board.Of(record.ChannelItem(channel.Name))
		status := standings[progress.Status].label
		if waits := unsettled(channel.After, board); channel.Stays {
			status = "not moved"
		} else if progress.Status == "" && len(waits) > 0 {
			status = "⏳ after " + escape(strings.Join(record.Abridge(waits, 2), ", "))
		}
		active = append(active, []string{"channel " + code(channel.Name), status, reasons(channel.Reasons)})
	}
	const openIdle = 3
	if len(idle) <= openIdle {
		active, idle = append(active, idle...), nil
	}
	header := []string{"Image", "Status", "Why"}
	if len(active) > 0 {
		p.table(header, active, maxAnnotation*7/8)
	}
	if len(idle) > 0 {
		p.fold(Plural(len(idle), "unchanged image"), func() { p.table(header, idle, maxAnnotation) })
	}
	if decision.UnselectedStacks > 0 && decision.Only {
		p.line("<p>Not run: %s.</p>", Plural(decision.UnselectedStacks, "stack"))
	} else if decision.UnselectedStacks > 0 {
		p.line("<p>Not affected: %s.</p>", Plural(decision.UnselectedStacks, "stack"))
	}
}
