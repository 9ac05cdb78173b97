package image

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"pipeline-gen/internal/ami"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/notice"
)

// Staleness says why the named image's published set should be built again; it is zero if it
// should not, or if none is published. The warnings say where only its age could be judged.
func (s *Service) Staleness(ctx context.Context, name string) (why notice.Reason, _ []notice.Warning, _ error) {
	r, err := s.pointedAt(ctx, name, publishedTag)
	if r == nil {
		return why, nil, err
	}
	image := s.Graph.Image(name)
	maxAge := image.Settings.MaxAge
	bases, unknown, err := s.of(name).bases(ctx, image)
	if err != nil {
		return why, nil, fmt.Errorf("looking up its base: %w", err)
	}
	runs, err := s.search(ctx, name)
	if err != nil {
		return why, nil, err
	}
	if bad, found := withdrawnOn(bases, r, runs); found {
		return why, []notice.Warning{notice.BaseWithdrawn.With(name, withdrawnBy(bad), bad.ID, baseTag(bases))}, nil
	}
	if maxAge > 0 && s.Now().Sub(r.Created) > maxAge {
		return notice.TooOld.With(spellAge(maxAge)), nil, nil
	}
	recorded, doubt := r.members[0].Tags[tagBase], ""
	for _, base := range bases {
		switch {
		case strings.Contains(recorded, base.ID) || recorded == baseTag(bases):
		case recorded != "" || base.Created.After(r.Created):
			return notice.BaseMoved.With(base.ID), nil, nil
		case !slices.ContainsFunc(r.members, func(member ami.Image) bool { return member.CopyOf == base.ID }):
			doubt = "its AMIs do not say which base they were built from, and " + base.ID + " is older than they are"
		}
	}
	if len(unknown) > 0 {
		doubt = "the base of " + strings.Join(unknown, ", ") + " cannot be worked out from its code"
	}
	if doubt == "" {
		return why, nil, nil
	}
	limit := "a `max_age`, which it lacks,"
	if maxAge > 0 {
		limit = "its age"
	}
	return why, []notice.Warning{notice.BaseUnknown.With(name, doubt, limit)}, nil
}

// bases returns the AMIs that an image's sources would start from now, and the sources for which that cannot be told.
func (s *Service) bases(ctx context.Context, image *graph.Image) (found []ami.Image, unknown []string, _ error) {
	if image.Bases == nil {
		return nil, nil, nil
	}
	for _, base := range image.Bases() {
		if base.Fixed != "" {
			continue
		}
		region := cmp.Or(base.Region, s.DefaultRegion(ctx))
		if base.Unknown != "" || region == "" {
			unknown = append(unknown, cmp.Or(base.Unknown, "a source with no region"))
			continue
		}
		given, err := s.Cloud.Base(ctx, region, ami.Query{
			Parameter: base.Parameter, Owners: base.Owners, Filters: base.Filters,
			IncludeDeprecated: base.IncludeDeprecated,
		})
		if err != nil {
			return nil, nil, err
		}
		found = append(found, given)
	}
	return found, unknown, nil
}

// withFixed adds the AMIs that an image's code names, so that `image list --from` finds its sets. It adds no more than
// a tag can list, since Staleness compares a longer list by its hash.
func withFixed(bases []ami.Image, image *graph.Image) []ami.Image {
	const maxListed = 10
	if image.Bases == nil {
		return bases
	}
	for _, base := range image.Bases() {
		if base.Fixed != "" && len(bases) < maxListed {
			bases = append(bases, ami.Image{ID: base.Fixed})
		}
	}
	return bases
}

// baseTag lists the bases' ids, or hashes a list that is too long for a tag.
func baseTag(bases []ami.Image) string {
	var ids []string
	for _, base := range bases {
		ids = append(ids, base.ID)
	}
	return fitTag(strings.Join(distinct(ids), ","))
}
