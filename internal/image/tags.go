package image

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"pipeline-gen/internal/record"
)

// AMIs outlive releases: a change to these names or to their values' format
// must still read the old ones.
const (
	tagProject     = "pipeline-gen:project"
	tagImage       = "pipeline-gen:image"
	tagSource      = "pipeline-gen:source"
	tagFingerprint = "pipeline-gen:fingerprint"
	tagCommit      = "pipeline-gen:commit"
	tagBuild       = "pipeline-gen:build"
	tagRegions     = "pipeline-gen:regions"
	tagRun         = "pipeline-gen:run"
	tagSize        = "pipeline-gen:size"
	tagParentRun   = "pipeline-gen:parent-run"
	tagRefresh     = "pipeline-gen:refresh"
	tagPublishedAt = "pipeline-gen:published-at"
	tagRevoked     = "pipeline-gen:revoked"
	tagPublished   = "published"
	tagBase        = "pipeline-gen:base"
	tagVariables   = "pipeline-gen:variables"
	// A channel's name follows each of these.
	tagChannel    = "pipeline-gen:channel:"
	tagPromotedAt = "pipeline-gen:promoted-at:"

	maxTagValue = 256
	runLength   = 20
)

// fingerprintOf hashes an image's inputs and its parent's AMIs. Changing it rebuilds every image.
func fingerprintOf(digest string, parent []record.AMI) string {
	return "v1:" + hash(append([]string{digest}, record.IDsOf(parent)...))
}

// runOf names a set after its members, so that tagging them again gives the same name.
func runOf(amis []record.AMI) string {
	return hash(record.IDsOf(amis))[:runLength]
}

func hash(lines []string) string {
	sum := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	return hex.EncodeToString(sum[:])
}

// each returns one text for each of amis.
func each(amis []record.AMI, text func(record.AMI) string) []string {
	texts := make([]string, len(amis))
	for i, member := range amis {
		texts[i] = text(member)
	}
	return texts
}

// fitTag returns the tag value that stands for a text, however long.
func fitTag(id string) string {
	if len(id) > maxTagValue {
		return hash([]string{id})
	}
	return id
}

// identityTags say whose AMI member is and which set it is of. They do not make it usable.
func (s *Service) identityTags(t target, amis []record.AMI, member record.AMI) map[string]string {
	tags := regionTags(regionsOf(amis))
	maps.Copy(tags, map[string]string{
		tagProject:   s.Project,
		tagImage:     t.Name,
		tagSource:    member.Source,
		tagCommit:    t.Commit,
		tagBuild:     t.BuildURL,
		tagRun:       runOf(amis),
		tagSize:      strconv.Itoa(len(amis)),
		tagRefresh:   fitTag(t.Refresh),
		tagBase:      t.base,
		tagVariables: t.bakedWith,
	})
	if len(t.Parent) > 0 {
		tags[tagParentRun] = runOf(t.Parent)
	}
	// Drop a value that EC2 would refuse, such as a long build URL, rather than fail the build.
	maps.DeleteFunc(tags, func(_, value string) bool { return value == "" || len(value) > maxTagValue })
	return tags
}

// regionTags lists regions, going on in "…regions-2" and so forth when one value is full.
func regionTags(regions []string) map[string]string {
	tags := map[string]string{}
	key := tagRegions
	for _, region := range regions {
		if len(tags[key])+len(",")+len(region) > maxTagValue {
			key = fmt.Sprintf("%s-%d", tagRegions, len(tags)+1)
		}
		tags[key] = strings.TrimPrefix(tags[key]+","+region, ",")
	}
	return tags
}

func regionsIn(tags map[string]string) []string {
	var regions []string
	for key, value := range tags {
		if strings.HasPrefix(key, tagRegions) {
			regions = append(regions, strings.Split(value, ",")...)
		}
	}
	return regions
}

func regionsOf(amis []record.AMI) []string {
	return distinct(each(amis, func(member record.AMI) string { return member.Region }))
}

// distinct sorts texts in place, and drops repeated and empty ones.
func distinct(texts []string) []string {
	slices.Sort(texts)
	return slices.DeleteFunc(slices.Compact(texts), func(text string) bool { return text == "" })
}
