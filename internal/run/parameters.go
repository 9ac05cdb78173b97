package run

import (
	"maps"
	"slices"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/graph"
)

// parametersOf names the SSM parameters that move with an image's or a channel's tag. The one that the tip declares
// always moves, even in a rollback to a commit from before it was declared. The one that the build's commit declares
// moves too, unless the tip has given it to another image or channel.
func parametersOf(own *config.Config, tip *graph.Graph, image, channel string) []string {
	ours, today := own.Image(image).Parameters()[channel], ""
	if tip != nil {
		for _, other := range tip.Images {
			parameters := other.Settings.Parameters()
			if other.Name == image {
				today = parameters[channel]
			}
			if slices.Contains(slices.Collect(maps.Values(parameters)), ours) {
				ours = ""
			}
		}
	}
	return slices.DeleteFunc([]string{ours, today}, func(name string) bool { return name == "" })
}
