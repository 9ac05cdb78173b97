package decide

import (
	"slices"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/request"
)

// decideChannels selects the channels of each image that is published, and those that are carried.
// The stacks before a channel are selected with it, so that they settle on this build's set.
func (d *decider) decideChannels() {
	if d.Kind != record.Deploy {
		return
	}
	for _, image := range d.Graph.Images {
		for _, channel := range image.Channels {
			name := config.ChannelName(image.Name, channel.Name)
			choice := record.Channel{Name: name, After: channel.After, Reasons: d.reasons[record.ChannelItem(name)]}
			if d.decision.Image(image.Name).Action == record.Build {
				choice.Reasons = []notice.Reason{notice.FollowsImage.With(image.Name)}
			}
			if len(choice.Reasons) == 0 {
				continue
			}
			if !d.allowsChannel(name) {
				d.Warnings = append(slices.Clip(d.Warnings), notice.ChannelLeft.With(name, request.OnlyVariable, listed(append([]string{image.Name}, d.before(name)...))))
				continue
			}
			if gone := d.destroyedBefore(name); gone != "" {
				choice.Stays, choice.Reasons = true, []notice.Reason{notice.PredecessorDestroyed.With(gone)}
				d.decision.Channels = append(d.decision.Channels, choice)
				continue
			}
			for _, stack := range channel.After {
				if slices.Contains(d.Graph.Stack(stack).Images(), image.Name) {
					choice.Launching = append(choice.Launching, stack)
				}
				d.follow(record.StackItem(stack), notice.PrecedesChannel, name)
			}
			d.decision.Channels = append(d.decision.Channels, choice)
		}
	}
}

// before returns the stacks that must run an image before a channel takes it, back through the channels that those launch from.
func (d *decider) before(name string) (stacks []string) {
	for _, stack := range d.Graph.Channel(name).After {
		stacks = append(stacks, stack)
		for _, earlier := range d.Graph.Stack(stack).Channels {
			stacks = append(stacks, d.before(earlier)...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(stacks)))
}

// allowsChannel is false in a narrowed build, unless that names the image, every stack before the channel, and one that launches from it.
func (d *decider) allowsChannel(name string) bool {
	image, _ := config.CutChannel(name)
	return d.Requests.Only == nil || d.allows(record.ImageItem(image)) &&
		!slices.ContainsFunc(d.before(name), func(stack string) bool { return !d.allows(record.StackItem(stack)) }) &&
		slices.ContainsFunc(d.Graph.Stacks, func(s *graph.Stack) bool {
			return slices.Contains(s.Channels, name) && d.allows(record.StackItem(s.Name))
		})
}

func (d *decider) destroyedBefore(name string) string {
	for _, stack := range d.before(name) {
		if d.Requests.Destroy.Has(stack) {
			return stack
		}
	}
	return ""
}

// moving returns the channels that a stack launches from, and that this build moves.
func (d *decider) moving(stack *graph.Stack) (names []string) {
	for _, name := range stack.Channels {
		if d.decision.Channel(name) != nil {
			names = append(names, name)
		}
	}
	return names
}

// launched returns the images whose set in this build a stack is planned with. A preview
// moves no channel, so there it shows what the rollout will bring.
func (d *decider) launched(stack *graph.Stack) []string {
	if d.Kind == record.Preview {
		return stack.Images()
	}
	return stack.Launches
}
