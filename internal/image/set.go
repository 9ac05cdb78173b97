package image

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"pipeline-gen/internal/ami"
	"pipeline-gen/internal/record"
)

// Set is the AMIs of one Packer run: one for each source and region.
type Set struct {
	Image string `json:"image"`
	// Fingerprint is empty unless the run finished and passed its checks.
	Fingerprint string `json:"fingerprint"`
	Commit      string `json:"commit,omitempty"`
	// Build is the URL of the build that made it.
	Build string `json:"build,omitempty"`
	// AMIs are sorted by source and region.
	AMIs    []record.AMI `json:"amis"`
	Created time.Time    `json:"created"`
	// PublishedAt is when it last became the published image; zero if it never did.
	PublishedAt time.Time `json:"published_at,omitzero"`
	// Published is true while every one of its AMIs has the `published` tag.
	Published bool `json:"published"`
	Revoked   bool `json:"revoked"`
	// Channels are those whose tag it has.
	Channels []string `json:"channels,omitempty"`
}

// run is a Set with what EC2 shows of its members.
type run struct {
	Set
	id, parentID, refresh string
	// role is the one through which it was found.
	role    string
	size    int
	members []ami.Image
	// isCopy is set for an AMI that someone copied from a set, with its tags.
	isCopy bool
}

// runsOf groups AMIs into runs, newest first.
func runsOf(images []ami.Image) []*run {
	type key struct{ image, run string }
	groups := map[key][]ami.Image{}
	for _, image := range images {
		k := key{image.Tags[tagImage], cmp.Or(image.Tags[tagRun], image.ID)}
		groups[k] = append(groups[k], image)
	}
	runs := make([]*run, 0, len(groups))
	for _, group := range groups {
		members, copies := partCopies(group)
		if len(members) > 0 {
			runs = append(runs, newRun(members))
		}
		for _, image := range copies {
			runs = append(runs, copyRun(image))
		}
	}
	slices.SortFunc(runs, func(a, b *run) int {
		return cmp.Or(b.Created.Compare(a.Created), strings.Compare(b.AMIs[0].ID, a.AMIs[0].ID))
	})
	return runs
}

func newRun(members []ami.Image) *run {
	slices.SortFunc(members, func(a, b ami.Image) int { return compareAMIs(recordOf(a), recordOf(b)) })
	tags := members[0].Tags
	r := &run{
		Set: Set{
			Image: tags[tagImage], Fingerprint: tags[tagFingerprint],
			Commit: tags[tagCommit], Build: tags[tagBuild], Published: true,
		},
		id: tags[tagRun], parentID: tags[tagParentRun], refresh: tags[tagRefresh], members: members,
	}
	r.size, _ = strconv.Atoi(tags[tagSize])
	for _, member := range members {
		r.AMIs = append(r.AMIs, recordOf(member))
		r.Published = r.Published && publishedTag.marks(member)
		r.Revoked = r.Revoked || isRevoked(member)
		if member.Tags[tagFingerprint] != r.Fingerprint {
			r.Fingerprint = ""
		}
		if member.Created.After(r.Created) {
			r.Created = member.Created
		}
		r.Channels = append(r.Channels, suffixes(member, tagChannel)...)
	}
	r.PublishedAt, r.Channels = publishedTag.since(r), distinct(r.Channels)
	return r
}

func recordOf(image ami.Image) record.AMI {
	return record.AMI{ID: image.ID, Region: image.Region, Source: image.Tags[tagSource]}
}

func compareAMIs(a, b record.AMI) int {
	return cmp.Or(strings.Compare(a.Source, b.Source), strings.Compare(a.Region, b.Region), strings.Compare(a.ID, b.ID))
}

func isRevoked(image ami.Image) bool {
	_, revoked := image.Tags[tagRevoked]
	return revoked
}

// flaw says why the run cannot be reused or published, or "" if it can.
func (r *run) flaw() string {
	switch {
	case r.Revoked:
		return "it is revoked"
	case r.isCopy:
		return "it is a copy that kept its original's tags"
	case r.Fingerprint == "":
		return "it was never verified: its Packer run or its checks did not pass"
	case len(r.members) != r.size:
		return fmt.Sprintf("it is not whole: EC2 shows %d AMIs of a run that made %d", len(r.members), r.size)
	}
	for _, member := range r.members {
		if member.State != ami.StateAvailable {
			return fmt.Sprintf("%s is %s", member.ID, member.State)
		}
	}
	return ""
}

func (r *run) usable() bool { return r.flaw() == "" }

func (r *run) has(id string) bool { return hasID(r.AMIs, id) }

func hasID(amis []record.AMI, id string) bool {
	return slices.ContainsFunc(amis, func(member record.AMI) bool { return member.ID == id })
}

// holding returns the run that has all of amis, or nil.
func holding(runs []*run, amis []record.AMI) *run {
	for _, r := range runs {
		if len(amis) > 0 && !slices.ContainsFunc(amis, func(member record.AMI) bool { return !r.has(member.ID) }) {
			return r
		}
	}
	return nil
}

// where returns the runs that pass test, in order.
func where(runs []*run, test func(*run) bool) []*run {
	return slices.DeleteFunc(slices.Clone(runs), func(r *run) bool { return !test(r) })
}

// spell lists amis as "region:id region:id".
func spell(amis []record.AMI) string {
	return strings.Join(each(amis, func(member record.AMI) string { return member.Region + ":" + member.ID }), " ")
}
