package image

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"pipeline-gen/internal/record"
)

// Revocation is what Revoke did, and what is left to do.
type Revocation struct {
	// Revoked starts with the set that was named; parents come before their children.
	Revoked []Set
	// Advice says, for each revoked set that is still published, what to run in its place.
	Advice []string
}

// Revoke marks the set that has an AMI (ID or REGION:ID), and every set built
// from it, as never to be used again. A published set keeps its `published`
// tag, so that no lookup goes empty.
func (s *Service) Revoke(ctx context.Context, id string) (Revocation, error) {
	named, err := parseSpec(id)
	if err != nil {
		return Revocation{}, err
	}
	runs, err := s.search(ctx, everyImage, named.Region)
	if err != nil {
		return Revocation{}, err
	}
	first := holding(runs, []record.AMI{named})
	if first == nil {
		return Revocation{}, fmt.Errorf("%s is not an AMI of project %s. Write REGION:%[1]s if it is in a region that no image names",
			named.ID, s.Project)
	}
	family := withDescendants(runs, first)
	var failures []error
	for _, r := range family {
		r.Revoked = true
		for _, member := range r.members {
			if !isRevoked(member) {
				revoked := map[string]string{tagRevoked: s.Now().UTC().Format(time.RFC3339)}
				failures = append(failures, s.as(r.role).tag(ctx, recordOf(member), revoked))
			}
		}
	}
	if err := errors.Join(failures...); err != nil {
		return Revocation{}, fmt.Errorf("revoking %s: %w\nRun the command again to complete it", named.ID, err)
	}
	var result Revocation
	for _, r := range family {
		result.Revoked = append(result.Revoked, r.Set)
		for _, p := range pointersOf([]*run{r}) {
			if p.isOn(r) {
				result.Advice = append(result.Advice, replacementAdvice(p, r, runs))
			}
		}
		if stacks := s.blindStacks(ctx, r); len(stacks) > 0 {
			result.Advice = append(result.Advice, fmt.Sprintf("Image %s is shared and has no `role`, "+
				"so a job in another account cannot see this revocation, nor a publish by hand. "+
				"There the next plan of %s may still launch %s. Start a New Build, which hands them a usable AMI, and cancel the "+
				"builds that wait for approval.",
				r.Image, strings.Join(record.Abridge(stacks, 10), ", "), spell(r.AMIs)))
		}
	}
	return result, nil
}

// blindStacks names the stacks that may be handed a run in an account from which its tags cannot be seen.
func (s *Service) blindStacks(ctx context.Context, r *run) (names []string) {
	for _, stack := range s.Graph.Stacks {
		if slices.Contains(stack.Images(), r.Image) {
			names = append(names, stack.Name)
		}
	}
	if len(names) == 0 || s.roles(r.Image)[0] != "" {
		return nil
	}
	if shared, err := s.as(r.role).Cloud.Shared(ctx, r.AMIs[0].Region, r.AMIs[0].ID); !shared && err == nil {
		return nil
	}
	return names
}

func replacementAdvice(p pointer, revoked *run, runs []*run) string {
	name := revoked.Image
	advice := fmt.Sprintf("Image %s is still %s as %s, so lookups still find it. ", name, p, spell(revoked.AMIs))
	rebuild := fmt.Sprintf("start a build with PIPELINE_GEN_REFRESH=%s, or run `%s` and `%s`.",
		name, command("build", name), p.command(name))
	if p != publishedTag {
		rebuild = fmt.Sprintf("start a New Build, or run `%s` once a good one is published.", p.command(name))
	}
	earlier := p.byTime(where(runs, func(r *run) bool {
		isMarked := !withdrawnBy(r.members[0]).IsZero() || r.members[0].Tags[tagFailed] != ""
		return r.Image == name && r.usable() && !isMarked && !p.since(r).IsZero()
	}))
	if len(earlier) == 0 {
		return advice + "No earlier published image is left. To replace it, " + rebuild
	}
	return advice + fmt.Sprintf("To go back to the one before, run `%s`. For a new one, %s",
		p.command(name, "--ami", spell(earlier[0].AMIs[:1])), rebuild)
}
