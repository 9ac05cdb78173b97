package decide

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pipeline-gen/internal/record"
)

// maxGroup keeps a group's block and applies within one upload.
const maxGroup = 400

// group gives one block to the stacks of an approval group that are equally far down the order.
// So no stack waits for a block that waits for its own plan. The stacks are in order.
func (d *decider) group() {
	if d.Kind != record.Deploy {
		return
	}
	type wave struct {
		group string
		depth int
	}
	depths, waves := map[string]int{}, map[wave][]*record.Stack{}
	for i := range d.decision.Stacks {
		choice := &d.decision.Stacks[i]
		for _, name := range choice.After {
			depths[choice.Name] = max(depths[choice.Name], depths[name]+1)
		}
		if group := d.Graph.Stack(choice.Name).Settings.ApprovalGroup; group != "" && choice.IsPlanned() && choice.Frozen == "" {
			at := wave{group, depths[choice.Name]}
			waves[at] = append(waves[at], choice)
		}
	}
	taken := map[string]bool{}
	for _, at := range slices.SortedFunc(maps.Keys(waves), func(a, b wave) int { return cmp.Or(a.depth-b.depth, strings.Compare(a.group, b.group)) }) {
		for members := range slices.Chunk(waves[at], maxGroup) {
			if len(members) == 1 {
				continue
			}
			name := at.group
			for n := 2; taken[name]; n++ {
				name = fmt.Sprintf("%s, part %d", at.group, n)
			}
			taken[name] = true
			for _, choice := range members {
				choice.Group = name
			}
		}
	}
	// Each stack must come after the whole group of any stack that it waits for.
	if len(taken) > 0 {
		slices.SortStableFunc(d.decision.Stacks, func(a, b record.Stack) int { return depths[a.Name] - depths[b.Name] })
	}
}
