package run

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/image"
	"pipeline-gen/internal/record"
)

// ErrNoImage is an image that has no AMI to hand over yet.
var ErrNoImage = errors.New("has no published AMI")

// imageVars returns the AMI id for each of a stack's image_vars.
func (r *Runner) imageVars(ctx context.Context, stack *graph.Stack) (map[string]string, error) {
	vars := map[string]string{}
	for _, variable := range slices.Sorted(maps.Keys(stack.Settings.ImageVars)) {
		picked, err := r.pick(ctx, stack.Settings.ImageVars[variable])
		if err != nil {
			return nil, fmt.Errorf("%s: setting variable %s: %w", stack.Name, variable, err)
		}
		vars[variable] = picked.ID
	}
	return vars, nil
}

// pick takes an AMI from the set that the decision chose, or else from the published one.
func (r *Runner) pick(ctx context.Context, ref config.ImageRef) (none record.AMI, _ error) {
	images, err := r.Images()
	if err != nil {
		return none, err
	}
	amis, err := r.ownSet(ctx, ref.Image)
	if amis == nil && err == nil {
		var published image.Set
		published, _, err = images.Published(ctx, ref.Image)
		amis = published.AMIs
	}
	if err != nil {
		return none, err
	}
	// Fall back on the set that history knows, because a job in another AWS account cannot see the tags.
	if known := r.Decision.OnImage(ref.Image).Known; amis == nil && known != nil && len(known.AMIs) > 0 {
		fmt.Fprintf(r.Log, "EC2 does not show which AMIs of %s are published, so those of its last build are used.\n", ref.Image)
		amis = known.AMIs
	}
	if len(amis) == 0 {
		return none, fmt.Errorf("image %s %w.\nIts first deploy build publishes one, as do `pipeline-gen image build` and `image publish`", ref.Image, ErrNoImage)
	}
	return image.Pick(amis, ref, images.DefaultRegion(ctx))
}
