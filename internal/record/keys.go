package record

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

const (
	keyPrefix      = "pipeline-gen:"
	decisionSuffix = ":tasks"
	releasedSuffix = ":decision"
	maxSlug        = 32
	// MarkerValue is the constant that a marker key holds: the API filters only on exact values.
	MarkerValue = "true"
)

// Keys names a project's meta-data, steps and groups. The names are the same
// in every build, and differ between projects that share a pipeline.
type Keys struct {
	Project string
}

// ID is a readable slug of name plus a hash that keeps it unique. It is safe
// in step keys, meta-data keys and file names.
func (k Keys) ID(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
	slug := strings.Join(words, "-")
	// The end of a path tells more than its start.
	slug = strings.TrimLeft(slug[max(0, len(slug)-maxSlug):], "-")
	return strings.TrimLeft(slug+"-"+hash(k.Project, name), "-")
}

func hash(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:5])
}

// Decision is the key of the decision record.
func (k Keys) Decision() string { return keyPrefix + k.ID(k.Project) + decisionSuffix }

// ReleasedDecision is the key under which the releases before the ledger kept their decision.
func (k Keys) ReleasedDecision() string { return keyPrefix + k.ID(k.Project) + releasedSuffix }

// RootPrefix starts the keys by which each generate step of a build says where its project lies.
func (k Keys) RootPrefix(buildID string) string {
	return keyPrefix + "root:" + hash(k.Project, buildID) + ":"
}

// Root is the key by which a generate step says that its project lies in one directory.
func (k Keys) Root(buildID, root string) string { return k.RootPrefix(buildID) + hash(root) }

// IsOthersDecision reports whether key is that of another project's decision.
func (k Keys) IsOthersDecision(key string) bool {
	isDecision := strings.HasSuffix(key, decisionSuffix) || strings.HasSuffix(key, releasedSuffix)
	return strings.HasPrefix(key, keyPrefix) && isDecision && key != k.Decision() && key != k.ReleasedDecision()
}

// Built is the key of an image's Built record.
func (k Keys) Built(image string) string { return k.of(ImageItem(image), "built") }

// Plan is the key of a stack's Plan record.
func (k Keys) Plan(stack string, attempt int) string {
	return k.of(StackItem(stack), fmt.Sprintf("plan-%d", attempt))
}

// Group is the key of a shared block's Group record.
func (k Keys) Group(name string) string { return k.of(GroupItem(name), "block") }

// Ledger is the key of the head of a build's ledger.
func (k Keys) Ledger() string { return keyPrefix + k.ID(k.Project) + ":ledger" }

// LedgerPage is the key of one page of a build's ledger.
func (k Keys) LedgerPage(page int) string { return fmt.Sprintf("%s-%d", k.Ledger(), page) }

// Deploys is the marker of the deploy builds, which finds them however many drift checks have come since.
func (k Keys) Deploys() string { return keyPrefix + k.ID(k.Project) + ":deploy-build" }

// ReleasedDeploys is the marker of a released version's deploy builds.
func (k Keys) ReleasedDeploys() string { return keyPrefix + k.ID(k.Project) + ":deploys" }

// Unforeseen marks a build that has changed something which later builds do not expect, as in a rollback. A newer build
// may have stored that item as settled, so readers of the ledger look for this marker.
func (k Keys) Unforeseen() string { return keyPrefix + k.ID(k.Project) + ":unforeseen" }

// Entry is the key of the entry that a build has written for an item.
func (k Keys) Entry(id ID) string { return k.of(id.Item(), "claim") }

// Marker is the marker of the builds that have written an item's entry.
func (k Keys) Marker(id ID) string { return k.of(id.Item(), "claimed") }

// Outcome is the key of a task's Outcome record.
func (k Keys) Outcome(item Item) string { return k.of(item, "outcome") }

// Answer is the key under which Buildkite stores the answer to a stack's upfront block.
func (k Keys) Answer(stack string) string { return "pipeline-gen-answer-" + k.ID(stack) }

func (k Keys) of(item Item, suffix string) string {
	return keyPrefix + string(item.Kind) + ":" + k.ID(item.Name) + ":" + suffix
}
