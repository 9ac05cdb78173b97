package record

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

const (
	keyPrefix      = "pipeline-gen:"
	decisionSuffix = ":decision"
	maxSlug        = 32
	// MarkerValue is the constant that a marker key holds: the API filters only on exact values.
	MarkerValue = "true"
)

// Item is an image or a stack.
type Item struct {
	Kind string
	Name string
}

// ImageItem returns the item of the named image.
func ImageItem(name string) Item { return Item{"image", name} }

// StackItem returns the item of the named stack.
func StackItem(name string) Item { return Item{"stack", name} }

// ChannelItem returns the item of a channel, named as "web:production".
func ChannelItem(name string) Item { return Item{"channel", name} }

// GroupItem returns the item of a block that several stacks share.
func GroupItem(name string) Item { return Item{"group", name} }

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

// RootPrefix starts the keys by which each generate step of a build says where its project lies.
func (k Keys) RootPrefix(buildID string) string {
	return keyPrefix + "root:" + hash(k.Project, buildID) + ":"
}

// Root is that key for the project in one directory.
func (k Keys) Root(buildID, root string) string { return k.RootPrefix(buildID) + hash(root) }

// IsDecisionKey reports whether key is any project's Decision key.
func IsDecisionKey(key string) bool {
	return strings.HasPrefix(key, keyPrefix) && strings.HasSuffix(key, decisionSuffix)
}

// Built is the key of an image's Built record.
func (k Keys) Built(image string) string { return k.of(ImageItem(image), "built") }

// Plan is the key of a stack's Plan record.
func (k Keys) Plan(stack string, attempt int) string {
	return k.of(StackItem(stack), fmt.Sprintf("plan-%d", attempt))
}

// Group is the key of a shared block's Group record.
func (k Keys) Group(name string) string { return k.of(GroupItem(name), "block") }

// Deploys is the key that finds the deploy builds, however many drift checks have come since.
func (k Keys) Deploys() string { return keyPrefix + k.ID(k.Project) + ":deploys" }

// Destroys is the key that finds the builds which were asked to destroy a stack.
func (k Keys) Destroys() string { return keyPrefix + k.ID(k.Project) + ":destroys" }

// Claim is the key of an item's Claim record.
func (k Keys) Claim(item Item) string { return k.of(item, "claim") }

// Marker is the key that finds the builds which hold a Claim on item, or which froze it.
func (k Keys) Marker(item Item) string { return k.of(item, "claimed") }

// Answer is the key under which Buildkite stores the answer to a stack's upfront block.
func (k Keys) Answer(stack string) string { return "pipeline-gen-answer-" + k.ID(stack) }

func (k Keys) of(item Item, suffix string) string {
	return keyPrefix + item.Kind + ":" + k.ID(item.Name) + ":" + suffix
}
