package image

import (
	"slices"
	"strings"
	"time"

	"pipeline-gen/internal/ami"
)

// pointer is a tag that moves from set to set: a channel's, by its name, or the published one.
type pointer string

const publishedTag pointer = ""

func (p pointer) tag() string {
	if p == publishedTag {
		return tagPublished
	}
	return tagChannel + string(p)
}

// timeTag says when the pointer last came to a set. It stays when the pointer moves on.
func (p pointer) timeTag() string {
	if p == publishedTag {
		return tagPublishedAt
	}
	return tagPromotedAt + string(p)
}

// String completes a sentence such as "the set is", with "published" or "in channel production".
func (p pointer) String() string {
	if p == publishedTag {
		return "published"
	}
	return "in channel " + string(p)
}

func (p pointer) marks(image ami.Image) bool { return image.Tags[p.tag()] == "true" }

// isOn reports whether a lookup can find any of a run's AMIs, even after a move that died halfway.
func (p pointer) isOn(r *run) bool { return slices.ContainsFunc(r.members, p.marks) }

func (p pointer) covers(r *run) bool {
	return !slices.ContainsFunc(r.members, func(image ami.Image) bool { return !p.marks(image) })
}

// since returns when the pointer last came to a run, or zero if it never did.
func (p pointer) since(r *run) (latest time.Time) {
	for _, member := range r.members {
		if at, err := time.Parse(time.RFC3339, member.Tags[p.timeTag()]); err == nil && at.After(latest) {
			latest = at
		}
	}
	return latest
}

// byTime orders runs from the last that had the pointer to those that never did, keeping the order of ties.
func (p pointer) byTime(runs []*run) []*run {
	return slices.SortedStableFunc(slices.Values(runs), func(a, b *run) int { return p.since(b).Compare(p.since(a)) })
}

// command spells the command that moves the pointer.
func (p pointer) command(name string, more ...string) string {
	if p != publishedTag {
		more = append([]string{"--channel", string(p)}, more...)
	}
	return command(append([]string{"publish", name}, more...)...)
}

// pointersOf returns the published tag, and every channel that any of runs is or was in, whether or not it is still
// declared.
func pointersOf(runs []*run) []pointer {
	var names []string
	for _, r := range runs {
		names = append(append(names, r.Channels...), suffixes(r.members[0], tagPromotedAt)...)
	}
	pointers := []pointer{publishedTag}
	for _, name := range distinct(names) {
		pointers = append(pointers, pointer(name))
	}
	return pointers
}

// suffixes returns what follows prefix in an AMI's tags.
func suffixes(image ami.Image, prefix string) (names []string) {
	for key := range image.Tags {
		if name, has := strings.CutPrefix(key, prefix); has {
			names = append(names, name)
		}
	}
	return names
}

// isLaunchable reports whether an AMI is published or in a channel.
func isLaunchable(image ami.Image) bool {
	return publishedTag.marks(image) || len(suffixes(image, tagChannel)) > 0
}
