package report

import (
	"fmt"
	"strings"

	"pipeline-gen/internal/record"
)

// appearance is how a status is shown. Its rank says how much of a reviewer's attention it needs, and lower is more.
type appearance struct {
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

var appearances = map[record.Status]appearance{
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
	record.StatusBuilding:      {underWay, "🔨 building"},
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
	_, words, _ := strings.Cut(appearances[status].label, " ")
	return words
}

// tally counts labels, in the order that they first appear.
func tally(labels []string) string {
	var order []string
	counts := map[string]int{}
	for _, label := range labels {
		counts[label]++
		if counts[label] == 1 {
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
