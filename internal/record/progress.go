package record

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Status is where an item stands in a build, for the summary alone: no decision rests on it.
type Status string

// The statuses.
const (
	StatusFailed     Status = "failed"
	StatusCanceled   Status = "canceled"
	StatusSuperseded Status = "superseded"
	StatusStale      Status = "stale"
	StatusPending    Status = "pending" // cannot be planned until something else is deployed
	StatusValid      Status = "valid"
	StatusBuilding   Status = "building"
	StatusBuilt      Status = "built"
	StatusReused     Status = "reused"
	StatusPublished  Status = "published"
	StatusPromoted   Status = "promoted"
	StatusUnchanged  Status = "unchanged"
	StatusNotNeeded  Status = "not-needed" // a conditional stack that settled with no plan
	StatusFrozen     Status = "frozen"
	StatusHeld       Status = "held"     // comes after a frozen stack that has changes
	StatusWatching   Status = "watching" // a manual stack whose change has not been seen in its state
	StatusPlanned    Status = "planned"
	StatusForecast   Status = "forecast"
	StatusUnforeseen Status = "unforeseen" // reads outputs that may move, and a preview cannot tell what that does
	StatusAsking     Status = "asking"
	StatusApplying   Status = "applying"
	StatusApplied    Status = "applied"

	StatusRollingOut    Status = "rolling-out"
	StatusRolloutFailed Status = "rollout-failed"
	StatusCheckFailed   Status = "check-failed"
	StatusDrifted       Status = "drifted"
	StatusClean         Status = "clean"
)

// IsAfterApply reports whether a stack's change is live, though it has not settled.
func (s Status) IsAfterApply() bool {
	return s == StatusRollingOut || s == StatusRolloutFailed || s == StatusCheckFailed
}

// IsFailure reports whether a job has failed, before or after its change.
func (s Status) IsFailure() bool {
	return s == StatusFailed || s == StatusRolloutFailed || s == StatusCheckFailed
}

// Progress is an item's latest status in a build.
type Progress struct {
	Status Status
	Counts Counts
	// Note says more, in a few words. It stays until a later entry has another.
	Note string
	// sequence orders an item's entries, since meta-data cannot be deleted.
	sequence, noteSequence int
}

// Board is a build's progress. Each entry is spelled out in a meta-data key,
// so that one listing of keys reads a thousand stacks, and no two jobs ever
// write the same value.
type Board struct {
	prefix  string
	entries map[string]Progress
	// Size counts all entries, so it grows whenever any job reports.
	Size int
}

// ReadBoard finds a build's progress among its meta-data keys.
func ReadBoard(keys Keys, buildID string, metaDataKeys []string) Board {
	board := Board{prefix: keyPrefix + "progress:" + hash(keys.Project, buildID) + ":", entries: map[string]Progress{}}
	for _, key := range metaDataKeys {
		rest, ours := strings.CutPrefix(key, board.prefix)
		if !ours {
			continue
		}
		parts := strings.Split(rest, ":")
		if len(parts) != 4 && len(parts) != 5 {
			continue
		}
		entry := Progress{Status: Status(parts[2])}
		entry.sequence, _ = strconv.Atoi(parts[1])
		if !entry.Counts.parse(parts[3]) {
			continue
		}
		board.Size++
		shown := board.entries[parts[0]]
		if len(parts) == 5 && entry.sequence > shown.noteSequence {
			shown.Note, _ = url.QueryUnescape(parts[4])
			shown.noteSequence = entry.sequence
		}
		if entry.sequence > shown.sequence {
			shown.Status, shown.Counts, shown.sequence = entry.Status, entry.Counts, entry.sequence
		}
		board.entries[parts[0]] = shown
	}
	return board
}

func (c Counts) format() string {
	var digits []string
	for _, count := range c.each() {
		digits = append(digits, strconv.Itoa(*count))
	}
	return strings.Join(digits, "-")
}

// parse reads what format writes. Sscanf would be a third of the cost of redrawing a large summary.
func (c *Counts) parse(text string) bool {
	for _, count := range c.each() {
		// An earlier release wrote fewer counts.
		if text == "" {
			break
		}
		var digits string
		var err error
		digits, text, _ = strings.Cut(text, "-")
		if *count, err = strconv.Atoi(digits); err != nil {
			return false
		}
	}
	return true
}

// Of returns an item's progress; its Status is empty when no job has reported.
func (b Board) Of(item Item) Progress { return b.entries[hash(string(item.Kind), item.Name)] }

// OfTask is Of for a task's item. An image whose block comes before all its jobs has no job to say that it asks.
func (b Board) OfTask(task Task) Progress {
	progress := b.Of(task.Item())
	isToCome := func(parent Item) bool { return b.Of(parent).Status != StatusPublished }
	if progress.Status == "" && !task.Asks.IsZero() && !slices.ContainsFunc(task.After, isToCome) {
		progress.Status = StatusAsking
	}
	return progress
}

// Add notes an item's new status, and returns the meta-data key to set.
func (b *Board) Add(item Item, entry Progress) string {
	id, note := hash(string(item.Kind), item.Name), entry.Note
	// The jobs that come after an apply do not know its counts, so the row keeps those that it has.
	before := b.entries[id].Status
	wasApplying := before.IsAfterApply() || before == StatusApplying
	isApplied := entry.Status.IsAfterApply() || entry.Status == StatusApplied
	if entry.Counts == (Counts{}) && wasApplying && isApplied {
		entry.Counts = b.entries[id].Counts
	}
	entry.sequence, entry.Note = b.entries[id].sequence+1, cmp.Or(note, b.entries[id].Note)
	b.entries[id] = entry
	b.Size++
	key := b.prefix + fmt.Sprintf("%s:%d:%s:%s", id, entry.sequence, entry.Status, entry.Counts.format())
	if note == "" {
		return key
	}
	// Buildkite documents no limit for a key, so this stays under the usual one of a database's column.
	const maxKey = 250
	for runes := []rune(note); len(key)+len(url.QueryEscape(note)) >= maxKey; runes = runes[:len(runes)-1] {
		note = string(runes) + "…"
	}
	return key + ":" + url.QueryEscape(note)
}
