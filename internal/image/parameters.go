package image

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
)

// checkParameters refuses, before any tag moves, a set that the parameters could not follow.
func (s *Service) checkParameters(ctx context.Context, names []string, set Set) error {
	for _, name := range names {
		for i, member := range set.AMIs {
			if slices.Contains(regionsOf(set.AMIs[:i]), member.Region) {
				return fmt.Errorf("it has several AMIs in %s, and the parameter %s can name only one.\n"+
					"Make each source an image of its own, or remove `ssm_parameter`", member.Region, name)
			}
			if _, err := s.Cloud.Parameter(ctx, member.Region, name); err != nil {
				return err
			}
		}
	}
	return nil
}

// moveParameters makes the parameters name the set that has just got the tag.
//
// SSM has no lock either, so this write may land on top of that of a later publish.
// It therefore looks at the tags afterwards, and writes the later set's AMIs back.
func (s *Service) moveParameters(ctx context.Context, p pointer, names []string, set Set) error {
	if len(names) == 0 {
		return nil
	}
	for wanted := set; ; {
		for _, name := range names {
			for _, member := range wanted.AMIs {
				if err := s.setParameter(ctx, name, member); err != nil {
					return err
				}
			}
		}
		runs, err := s.search(ctx, set.Image, regionsOf(wanted.AMIs)...)
		if err != nil {
			return err
		}
		written := holding(runs, wanted.AMIs)
		latest := p.byTime(where(runs, func(r *run) bool { return r.usable() && p.isOn(r) }))
		switch {
		case written != nil && len(latest) > 0 && p.since(latest[0]).After(p.since(written)):
			wanted = latest[0].Set
		case !slices.Equal(wanted.AMIs, set.AMIs):
			return errLost(p, wanted.AMIs)
		default:
			return nil
		}
	}
}

// setParameter returns once SSM shows the value. It writes no new version of a parameter that has it already.
func (s *Service) setParameter(ctx context.Context, name string, member record.AMI) error {
	parameter, err := s.Cloud.Parameter(ctx, member.Region, name)
	if err != nil || parameter.Value == member.ID {
		return err
	}
	s.logf("Setting the parameter %s in %s to %s", name, member.Region, member.ID)
	parameter.Value = member.ID
	if err := s.Cloud.PutParameter(ctx, member.Region, parameter); err != nil {
		return err
	}
	err = s.await(ctx, visibilityWait, "SSM to show "+member.ID+" in "+name, func() (bool, error) {
		shown, err := s.Cloud.Parameter(ctx, member.Region, name)
		return shown.Value == member.ID, err
	})
	if errors.Is(err, errStillWaiting) {
		return fmt.Errorf("%w.\n"+
			"SSM drops an id that it cannot look up with these credentials, so allow ec2:DescribeImages. Check too that "+
			"nothing else writes the parameter", err)
	}
	return err
}

// parametersLeft warns of each region that lost the tag with nothing in its place.
func parametersLeft(names []string, p Publication) (notes []notice.Warning) {
	for _, region := range regionsOf(p.Unpublished) {
		for _, name := range names {
			if !slices.Contains(regionsOf(p.Set.AMIs), region) {
				notes = append(notes, notice.ParameterLeft.With(p.Set.Image, region, name))
			}
		}
	}
	return notes
}
