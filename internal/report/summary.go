package report

import (
	"cmp"
	"fmt"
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
	record.StatusFailed:        {needsMending, "❌ failed"},
	record.StatusRolloutFailed: {needsMending, "❌ applied, and its rollout failed"},
	record.StatusCheckFailed:   {needsMending, "❌ applied, and its check failed"},
	record.StatusDrifted:       {needsMending, "🌊 drifted"},
	record.StatusRollingOut:    {underWay, "🔄 rolling out"},
	record.StatusClean:         {quiet, "✔️ clean"},
	record.StatusCanceled:      {needsMending, "🚫 canceled: retry its job"},
	record.StatusAsking:        {needsReading, "✋ waiting for approval"},
	record.StatusPlanned:       {needsReading, "📝 planned"},
	record.StatusForecast:      {needsReading, "🔮 forecast"},
	record.StatusUnforeseen:    {needsReading, "⏸️ planned after the merge"},
	record.StatusPending:       {needsReading, "⏸️ cannot be planned yet"},
	record.StatusStale:         {needsReading, "🔁 plan went stale"},
	record.StatusApplying:      {underWay, "🚀 applying"},
	"":                         {underWay, "⏳ to run"},
	record.StatusApplied:       {finished, "✅ applied"},
	record.StatusPublished:     {finished, "✅ published"},
	record.StatusPromoted:      {finished, "✅ promoted"},
	record.StatusBuilt:         {finished, "📦 built"},
	record.StatusReused:        {finished, "♻️ reused"},
	record.StatusSuperseded:    {finished, "⏭️ superseded"},
	record.StatusValid:         {quiet, "✔️ valid"},
	record.StatusNotNeeded:     {quiet, "✔️ no plan needed"},
	record.StatusFrozen:        {needsReading, "🧊 frozen"},
	record.StatusWatching:      {finished, "👀 to be applied by hand"},
	record.StatusHeld:          {needsReading, "🧊 waits for a freeze"},
	record.StatusUnchanged:     {quiet, "✔️ no changes"},
}

// Label words a status.
func Label(status record.Status) string {
	_, words, _ := strings.Cut(standings[status].label, " ")
	return words
}

// Summary is the one annotation that shows a whole build: what runs, why, and how far it has got.
func Summary(project string, decision *record.Decision, board record.Board) Note {
	if decision.Kind == record.Drift {
		return driftSummary(project, decision, board)
	}
	var statuses []record.Status
	for _, task := range decision.Tasks {
		if task.HasStep() || board.Of(task.Item()) != (record.Progress{}) {
			statuses = append(statuses, board.Of(task.Item()).Status)
		}
	}
	var p page
	p.line("<h3>%s: %s</h3>", escape(project), headlineNow(decision, statuses))
	if decision.Rollback {
		p.line("<p>⏪ <strong>This is a rollback:</strong> the deploy branch has moved past its commit. Every apply asks.</p>")
	}
	if decision.Fork {
		p.line("<p>🍴 This is a fork's code. Nothing runs until the block is answered.</p>")
	}
	p.line("<p>%s</p>", prose(decision.Basis))
	p.messages("⚠️", decision.Warnings)

	style := "info"
	switch {
	case slices.ContainsFunc(statuses, record.Status.IsFailure) || slices.Contains(statuses, record.StatusCanceled):
		style = "error"
	case decision.Rollback || decision.Idle == record.CameLate || slices.Contains(statuses, record.StatusAsking):
		style = "warning"
	case !slices.ContainsFunc(statuses, func(s record.Status) bool { return standings[s].rank < finished || s == record.StatusSuperseded }):
		style = "success"
	}
	p.gathering(decision, board)
	p.stacks(decision, board)
	p.images(decision, board)
	return Note{style, p.String()}
}

// headlineNow is Headline until there is more to say: what waits for a person, or what happened.
func headlineNow(decision *record.Decision, statuses []record.Status) string {
	counts, isOver := map[string]int{}, true
	for _, status := range statuses {
		switch {
		case standings[status].rank == needsMending:
			counts["failed"]++
		case status == record.StatusAsking:
			counts["waiting for approval"]++
		case status == record.StatusFrozen || status == record.StatusHeld:
			counts["held by a freeze"]++
		case status == record.StatusSuperseded:
			counts["superseded"]++
		case standings[status].rank == underWay || status == record.StatusStale:
			isOver = false
		case decision.Kind == record.Deploy && (status == record.StatusPlanned || status == record.StatusBuilt || status == record.StatusReused):
			isOver = false
		}
	}
	var parts []string
	for _, what := range []string{"failed", "waiting for approval", "held by a freeze", "superseded"} {
		if counts[what] > 0 {
			parts = append(parts, fmt.Sprint(counts[what], " ", what))
		}
	}
	switch {
	case len(parts) > 0:
		return strings.Join(parts, ", ") + ", of " + selected(decision)
	case isOver && len(statuses) > 0:
		return map[record.Kind]string{record.Deploy: "deployed ", record.Preview: "previewed "}[decision.Kind] + selected(decision)
	}
	return Headline(decision)
}

// Headline says in a few words what a build does.
func Headline(decision *record.Decision) string {
	what := selected(decision)
	if decision.Idle != "" {
		return "nothing to do, as " + string(decision.Idle)
	}
	if what == "" {
		return "nothing to do, as no image or stack is affected"
	}
	return map[record.Kind]string{record.Deploy: "deploying", record.Preview: "previewing", record.Drift: "checking for drift in"}[decision.Kind] + " " + what
}

func selected(decision *record.Decision) string {
	counts := map[record.ItemKind]int{}
	for _, task := range decision.Tasks {
		if task.Kind != record.Image || task.HasStep() {
			counts[task.Kind]++
		}
	}
	var parts []string
	for _, kind := range []record.ItemKind{record.Image, record.Channel, record.Stack} {
		// A channel goes with its image.
		if counts[kind] > 0 && (kind != record.Channel || len(parts) == 0) {
			parts = append(parts, Plural(counts[kind], string(kind)))
		}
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

// gathering says what a shared block or the comment still waits for. A canceled job holds both, and cannot say so itself.
func (p *page) gathering(decision *record.Decision, board record.Board) {
	var names []string
	isAwaited := false
	asking := map[string]bool{}
	for _, task := range decision.Tasks {
		status := board.Of(task.Item()).Status
		asking[task.Group], isAwaited = asking[task.Group] || status == record.StatusAsking, isAwaited || status != ""
	}
	for _, task := range decision.Tasks {
		status := board.Of(task.Item()).Status
		if (status == "" || status == record.StatusCanceled) && task.Group != "" && asking[task.Group] {
			names = append(names, task.Name)
		}
	}
	if len(names) > 0 {
		p.line("<p>⏳ A shared block comes once all its plans have ended, and waits for %s. If one of those jobs was canceled, retry it.</p>", code(strings.Join(record.Abridge(names, 5), ", ")))
	}
	if decision.Comment && isAwaited && slices.ContainsFunc(decision.Tasks, func(task record.Task) bool {
		status := board.Of(task.Item()).Status
		return task.HasStep() && (status == "" || status == record.StatusCanceled)
	}) {
		p.line("<p>The pull request's comment is written once every job has ended. If one was canceled, retry it.</p>")
	}
}

func (p *page) stacks(decision *record.Decision, board record.Board) {
	type row struct {
		record.Task
		record.Progress
	}
	var rows []row
	progress := stackProgress(decision, board)
	for _, task := range decision.Of(record.Stack) {
		rows = append(rows, row{task, progress[task.Name]})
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
		if waits := unsettled(r.Waits(record.Stack), board); r.Status == "" && decision.Kind == record.Deploy && len(waits) > 0 {
			status = "⏳ after " + escape(strings.Join(record.Abridge(waits, 2), ", "))
		}
		why := r.Reasons
		if !r.ValidateOnly.IsZero() {
			why = append([]notice.Reason{notice.OnlyValidated.With(r.ValidateOnly)}, why...)
		}
		if r.IsHeld() {
			why = append(notice.Stored("frozen: "+r.Rules.Frozen), why...)
		}
		if r.Note != "" {
			why = append(slices.Clip(why), notice.Stored(r.Note)...)
		} else if r.IsConditional() {
			why = []notice.Reason{condition(r.Task)}
		}
		cells = append(cells, []string{code(r.Name), status, countsCell(r.Counts), reasons(why)})
	}
	header := []string{"Stack", "Status", "Plan", "Why"}
	// When everything is selected, the basis has given the one reason.
	if !decision.Everything.IsZero() && !slices.ContainsFunc(rows, func(r row) bool { return len(r.Reasons) > 1 || !r.ValidateOnly.IsZero() || r.IsHeld() || r.Note != "" }) {
		header = header[:3]
	}
	for i := range cells {
		cells[i] = cells[i][:len(header)]
	}
	p.table(header, cells[:shown], maxAnnotation/2)
	if rest := cells[shown:]; len(rest) > 0 {
		p.fold(Plural(len(rest), "more stack"), func() { p.table(header, rest, maxAnnotation*3/4) })
	}
}

func condition(task record.Task) notice.Reason {
	names := slices.DeleteFunc(task.Sources(record.Stack), func(name string) bool {
		return !slices.ContainsFunc(task.Reasons, func(reason notice.Reason) bool { return reason.Text == notice.ReadsState.With(name).Text })
	})
	return notice.OnlyIfMoved.With(strings.Join(record.Abridge(names, 3), " or "))
}

func unsettled(names []string, board record.Board) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		status := board.Of(record.StackItem(name)).Status
		return status == record.StatusApplied || status == record.StatusUnchanged || status == record.StatusValid || status == record.StatusNotNeeded || status == record.StatusWatching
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
	safe := counts
	safe.Destroy, safe.Replace, safe.Invoke = 0, 0, 0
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
	for _, image := range decision.Of(record.Image) {
		status := "not rebuilt"
		if image.Known != nil {
			status += ": made by " + buildLink(image.Known.MadeBy)
		}
		if image.HasStep() {
			status = standings[board.Of(record.ImageItem(image.Name)).Status].label
		}
		if image.Do == record.Leave {
			idle = append(idle, []string{code(image.Name), status, "unchanged"})
		} else {
			active = append(active, []string{code(image.Name), status, reasons(image.Reasons)})
		}
	}
	for _, channel := range decision.Of(record.Channel) {
		progress := board.Of(record.ChannelItem(channel.Name))
		status := standings[progress.Status].label
		if waits := unsettled(channel.Waits(record.Stack), board); channel.Do == record.Hold {
			status = "not moved"
		} else if progress.Status == "" && len(waits) > 0 {
			status = "⏳ after " + escape(strings.Join(record.Abridge(waits, 2), ", "))
		}
		why := channel.Reasons
		if progress.Note != "" {
			why = append(slices.Clip(why), notice.Stored(progress.Note)...)
		}
		active = append(active, []string{"channel " + code(channel.Name), status, reasons(why)})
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
	if decision.UnselectedStacks > 0 && decision.Narrowed {
		p.line("<p>Not run: %s.</p>", Plural(decision.UnselectedStacks, "stack"))
	} else if decision.UnselectedStacks > 0 {
		p.line("<p>Not affected: %s.</p>", Plural(decision.UnselectedStacks, "stack"))
	}
}
