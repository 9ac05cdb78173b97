package job

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/image"
	"pipeline-gen/internal/record"
)

// errNoImage is an image that has no AMI to hand over yet.
var errNoImage = errors.New("has no published AMI")

// ImageVars returns the AMI id for each of a stack's image_vars. setOf returns nil for an image that has no set.
func ImageVars(stack *graph.Stack, defaultRegion string, setOf func(image string) ([]record.AMI, error)) (map[string]string, error) {
	vars := map[string]string{}
	for _, variable := range slices.Sorted(maps.Keys(stack.Settings.ImageVars)) {
		ref := stack.Settings.ImageVars[variable]
		amis, err := setOf(ref.Image)
		if err == nil && len(amis) == 0 {
			err = fmt.Errorf("image %s %w.\nIts first deploy build publishes one, as do `pipeline-gen image build` and `image publish`", ref.Image, errNoImage)
		}
		var picked record.AMI
		if err == nil {
			picked, err = image.Pick(amis, ref, defaultRegion)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: setting variable %s: %w", stack.Name, variable, err)
		}
		vars[variable] = picked.ID
	}
	return vars, nil
}

func (j *Job) imageVars(ctx context.Context, stack *graph.Stack) (map[string]string, error) {
	if len(stack.Settings.ImageVars) == 0 {
		return nil, nil
	}
	images, err := j.Images()
	if err != nil {
		return nil, err
	}
	return ImageVars(stack, images.DefaultRegion(ctx), func(name string) ([]record.AMI, error) {
		if amis, err := j.ownSet(ctx, name); amis != nil || err != nil {
			return amis, err
		}
		set, found, err := images.Published(ctx, name)
		// Another account cannot see the tags, but history knows what they say.
		if known := j.imageChoice(name).Known; err == nil && !found && known != nil {
			fmt.Fprintf(j.Log, "EC2 does not show which AMIs of %s are published, so those of its last build are used.\n", name)
			return known.AMIs, nil
		}
		return set.AMIs, err
	})
}
