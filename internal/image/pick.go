package image

import (
	"fmt"
	"slices"
	"strings"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/record"
)

// Pick returns the one AMI of a set that ref means. Where ref names no region
// and the set has several, defaultRegion decides.
func Pick(amis []record.AMI, ref config.ImageRef, defaultRegion string) (record.AMI, error) {
	if len(amis) == 0 {
		return record.AMI{}, fmt.Errorf("image %s has no AMI. Run `%s` first", ref.Image, command("build", ref.Image))
	}
	matches := slices.DeleteFunc(slices.Clone(amis), func(member record.AMI) bool {
		return ref.Region != "" && member.Region != ref.Region || ref.Source != "" && !namesSource(ref.Source, member.Source)
	})
	if slices.Contains(regionsOf(matches), defaultRegion) {
		matches = slices.DeleteFunc(matches, func(member record.AMI) bool { return member.Region != defaultRegion })
	}
	switch len(matches) {
	case 0:
		return record.AMI{}, fmt.Errorf("image %s has no AMI of that `source` and `region`. It has: %s", ref.Image, spellChoices(amis))
	case 1:
		return matches[0], nil
	}
	var keys []string
	if len(regionsOf(matches)) > 1 {
		keys = append(keys, "`region`")
	}
	if slices.ContainsFunc(matches, func(member record.AMI) bool { return member.Source != matches[0].Source }) {
		keys = append(keys, "`source`")
	}
	if len(keys) == 0 {
		return record.AMI{}, fmt.Errorf("image %s builds %s more than once in %s. Give each use of the source its own `name` in the template",
			ref.Image, matches[0].Source, matches[0].Region)
	}
	return record.AMI{}, fmt.Errorf("image %s has %d AMIs that fit. Add %s beside `image: %[1]s` to choose one of: %[4]s",
		ref.Image, len(matches), strings.Join(keys, " and "), spellChoices(matches))
}

// namesSource reports whether name is source, "amazon-ebs.web", or an end of it, "web".
func namesSource(name, source string) bool {
	return name == source || strings.HasSuffix(source, "."+name)
}

func spellChoices(amis []record.AMI) string {
	return strings.Join(each(amis, func(member record.AMI) string { return member.Source + " in " + member.Region }), ", ")
}
