package image

import (
	"fmt"
	"slices"
	"strings"

	"pipeline-gen/internal/record"
)

// withSources sorts amis, and turns Packer's names for their builds into the template's sources.
// Where two build blocks use one source in one region, their AMIs keep the block's name in front.
func withSources(reported []record.AMI, sources []string) (amis []record.AMI, err error) {
	short := func(build string) string {
		parts := strings.Split(build, ".")
		name := strings.Join(parts[max(0, len(parts)-2):], ".")
		for _, source := range sources {
			// A named build block comes first in Packer's name, and a legacy builder's name has no type.
			if strings.HasSuffix(build, "."+source) || namesSource(build, source) {
				name = source
			}
		}
		return name
	}
	shared := map[string]bool{}
	for i, member := range reported {
		for _, other := range reported[:i] {
			if other.Region == member.Region && short(other.Source) == short(member.Source) {
				shared[short(member.Source)] = true
				if other.Source == member.Source {
					err = fmt.Errorf("source %s made more than one AMI in %s, which no lookup could tell apart.\n"+
						"Give each use of the source its own `name`", member.Source, member.Region)
				}
			}
		}
	}
	for _, member := range reported {
		if !shared[short(member.Source)] {
			member.Source = short(member.Source)
		}
		amis = append(amis, member)
	}
	slices.SortFunc(amis, compareAMIs)
	return amis, err
}
