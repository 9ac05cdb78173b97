package decide

import (
	"slices"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/request"
)

func (d *decider) addChannels() {
	for _, image := range d.Graph.Images {
		for _, channel := range image.Channels {
			item, source := record.ChannelItem(config.ChannelName(image.Name, channel.Name)), d.byItem[record.ImageItem(image.Name)]
			c := &candidate{Task: record.Task{
				Kind: record.Channel, Place: record.Place{Name: item.Name}, ID: item.ID(), Fingerprint: source.Fingerprint, Reads: []record.Read{readOf(source.Item())},
			}}
			c.Rules = d.Tip.Wants(c.ID, c.Place, record.Rules{}).Rules
			for _, stack := range channel.After {
				if slices.Contains(d.Graph.Stack(stack).Images(), image.Name) {
					c.Launching = append(c.Launching, stack)
				}
			}
			d.add(c)
		}
	}
}

// spreadToChannel says whether a channel moves. The stacks before one that does are selected with it, so that they settle on this build's set.
func (d *decider) spreadToChannel(c *candidate) {
	image := d.parentOf(c)
	if image.need > none {
		c.need, c.Reasons, c.OwedSince = image.need, []notice.Reason{notice.FollowsImage.With(image.Name)}, 0
	}
	before := d.stacksBefore(c.Name)
	destroyed := slices.IndexFunc(before, d.Requests.Destroy.Has)
	switch {
	case c.need == none:
	case !d.namesChannel(c, before):
		if image.need > none {
			d.Warnings = append(slices.Clip(d.Warnings), notice.ChannelLeft.With(c.Name, request.OnlyVariable, listed(append([]string{image.Name}, before...))))
		}
		c.need = none
	case destroyed >= 0:
		c.Do, c.Reasons = record.Hold, []notice.Reason{notice.PredecessorDestroyed.With(before[destroyed])}
	case d.isChannelFrozen(c):
		c.Do, c.Reasons = record.Hold, []notice.Reason{notice.LauncherFrozen.With(c.Rules.Frozen)}
	default:
		c.Do = record.Promote
		for _, stack := range d.Graph.Channel(c.Name).After {
			d.follow(d.byItem[record.StackItem(stack)], owed, notice.PrecedesChannel.With(c.Name))
		}
	}
}

// isChannelFrozen is false for a channel that has yet to be filled, and for a hotfix that names each frozen stack.
func (d *decider) isChannelFrozen(c *candidate) bool {
	if c.Rules.Frozen == "" || d.Ledger != nil && d.Ledger.Base.Build > 0 && d.Ledger.Entry(c.ID).Phase == record.Unknown {
		return false
	}
	return d.Requests.Only == nil || slices.ContainsFunc(d.Graph.Stacks, func(s *graph.Stack) bool {
		item := record.StackItem(s.Name)
		return slices.Contains(s.Channels, c.Name) && d.byItem[item].Rules.Frozen != "" && !d.Requests.Only[item]
	})
}

// stacksBefore returns those that must run an image before a channel takes it, back through the channels that they launch from.
func (d *decider) stacksBefore(name string) (stacks []string) {
	for _, stack := range d.Graph.Channel(name).After {
		stacks = append(stacks, stack)
		for _, earlier := range d.Graph.Stack(stack).Channels {
			stacks = append(stacks, d.stacksBefore(earlier)...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(stacks)))
}

// namesChannel is false in a narrowed build, unless that names the image, every stack before the channel, and one that launches from it.
func (d *decider) namesChannel(c *candidate, before []string) bool {
	only := d.Requests.Only
	return only == nil || only[c.Reads[0].Item] &&
		!slices.ContainsFunc(before, func(stack string) bool { return !only[record.StackItem(stack)] }) &&
		slices.ContainsFunc(d.Graph.Stacks, func(s *graph.Stack) bool {
			return slices.Contains(s.Channels, c.Name) && only[record.StackItem(s.Name)]
		})
}
