package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"pipeline-gen/internal/ami"
	"pipeline-gen/internal/notice"
)

// PruneOptions say which sets are old.
type PruneOptions struct {
	// Keep is how many of each image's last published sets stay, counting the published one, and of each channel's.
	Keep int
	// OlderThan is the age under which every set stays.
	OlderThan time.Duration
	// IncludeShared keeps a shared set only if some account has launched it within OlderThan.
	IncludeShared bool
	// Delete is false to only list.
	Delete bool
}

// Verdict is what Prune decided about one set.
type Verdict struct {
	Set     Set    `json:"set"`
	Keep    bool   `json:"keep"`
	Why     string `json:"why"`
	Deleted bool   `json:"deleted"`
}

// Prune judges every set of the project, by image and newest first, and with
// Delete removes those that nothing keeps, with their snapshots. It deletes
// nothing unless every lookup succeeded. If a deletion fails, the verdicts
// come with the error, and show how far it got.
func (s *Service) Prune(ctx context.Context, options PruneOptions) ([]Verdict, error) {
	if options.Keep < 0 || options.OlderThan < 0 {
		return nil, errors.New("--keep and --older-than cannot be negative")
	}
	runs, err := s.search(ctx, everyImage)
	if err != nil {
		return nil, fmt.Errorf("%w\nNothing was deleted", err)
	}
	slices.SortStableFunc(runs, func(a, b *run) int { return strings.Compare(a.Image, b.Image) })
	verdicts, err := s.judge(ctx, runs, options)
	if err != nil {
		return nil, fmt.Errorf("%w\nNothing was deleted", err)
	}
	for i, r := range runs {
		if options.Delete && !verdicts[i].Keep {
			if err := s.as(r.role).delete(ctx, r, &verdicts[i]); err != nil {
				return verdicts, fmt.Errorf("deleting %s of image %s: %w", spell(r.AMIs), r.Image, err)
			}
		}
	}
	return verdicts, nil
}

func (s *Service) judge(ctx context.Context, runs []*run, options PruneOptions) ([]Verdict, error) {
	kept := keptForRollback(runs, options.Keep)
	asked := &dependents{users: map[string]map[string]string{}, unseen: map[string]bool{}}
	if options.IncludeShared {
		s.logf("Warning: %s", notice.SharedUnseen.With())
	}
	verdicts := make([]Verdict, len(runs))
	for i, r := range runs {
		why := cmp.Or(kept[r], s.keptByItself(r, options.OlderThan))
		if why == "" {
			var err error
			if why, err = s.as(r.role).keptByOthers(ctx, r, options, asked); err != nil {
				return nil, err
			}
		}
		verdicts[i] = Verdict{Set: r.Set, Keep: why != "", Why: why}
		if why == "" {
			verdicts[i].Why = "it is old and unused"
			if flaw := r.flaw(); flaw != "" {
				verdicts[i].Why += ", and " + flaw
			}
		}
	}
	keepAncestors(runs, verdicts)
	return verdicts, nil
}

// keptForRollback gives the reason for each run that is published or in a channel, or was lately.
func keptForRollback(runs []*run, keep int) map[*run]string {
	kept := map[*run]string{}
	for _, p := range slices.Backward(pointersOf(runs)) {
		counted := map[string]int{}
		for _, r := range p.byTime(runs) {
			// Only usable sets count towards keep, since no other can be published again.
			if r.usable() && !p.since(r).IsZero() && counted[r.Image] < keep {
				counted[r.Image]++
				kept[r] = fmt.Sprintf("it is among the last %d %s", keep, p)
			}
		}
	}
	for _, r := range where(runs, func(r *run) bool { return !r.isCopy }) {
		if publishedTag.isOn(r) {
			kept[r] = "it is the published image"
		} else if len(r.Channels) > 0 {
			kept[r] = "it is in channel " + strings.Join(r.Channels, " and ")
		}
	}
	return kept
}

// keepAncestors keeps all that a kept set was built from. A child's fingerprint names its parent's AMIs, so without
// them it is never reused. Nor could it be traced to a vendor's AMI.
func keepAncestors(runs []*run, verdicts []Verdict) {
	var children []*run
	for i, r := range runs {
		if verdicts[i].Keep && !r.isCopy {
			children = append(children, r)
		}
	}
	for children = publishedTag.byTime(children); len(children) > 0; children = children[1:] {
		child := children[0]
		for i, r := range runs {
			if !verdicts[i].Keep && child.isBuiltFrom(r) {
				verdicts[i].Keep = true
				verdicts[i].Why = fmt.Sprintf("it is the parent of %s of image %s, which is kept", child.AMIs[0].ID, child.Image)
				children = append(children, r)
			}
		}
	}
}

func (s *Service) keptByItself(r *run, olderThan time.Duration) string {
	switch {
	case r.isCopy:
		return r.flaw()
	case r.id == "":
		return "pipeline-gen neither built nor adopted it"
	case r.mayHoldCopy():
		return "its set is not as it was made, so it may be someone's copy"
	}
	for _, member := range r.members {
		switch {
		case member.State == ami.StatePending:
			return member.ID + " is still pending"
		case member.Protected:
			return member.ID + " is protected from deregistration"
		case member.Created.IsZero():
			return member.ID + " has no creation date"
		}
	}
	if s.Now().Sub(r.Created) < olderThan {
		return "it is younger than " + spellAge(olderThan)
	}
	return ""
}

func spellAge(age time.Duration) string {
	const day = 24 * time.Hour
	if age%day == 0 {
		return fmt.Sprintf("%dd", age/day)
	}
	return age.String()
}

// dependents holds what AWS has said so far, by role and region.
type dependents struct {
	users map[string]map[string]string
	// unseen marks where references cannot be listed.
	unseen map[string]bool
}

// keptByOthers asks AWS who depends on r.
func (s *Service) keptByOthers(ctx context.Context, r *run, options PruneOptions, asked *dependents) (string, error) {
	for _, member := range r.AMIs {
		place := r.role + member.Region
		if _, known := asked.users[place]; !known {
			found, err := s.Cloud.Users(ctx, member.Region)
			if err != nil {
				return "", err
			}
			asked.users[place] = found
		}
		if user := asked.users[place][member.ID]; user != "" {
			return member.ID + " is used by " + user, nil
		}
	}
	for _, member := range r.members {
		shared, err := s.Cloud.Shared(ctx, member.Region, member.ID)
		switch {
		case err != nil:
			return "", err
		case !shared:
		case !options.IncludeShared:
			return member.ID + " is shared with another account", nil
		case s.Now().Sub(member.LastLaunched) < options.OlderThan:
			return member.ID + " was launched on " + member.LastLaunched.Format(time.DateOnly), nil
		}
	}
	for _, member := range r.AMIs {
		place := r.role + member.Region
		if asked.unseen[place] {
			continue
		}
		switch arn, err := s.Cloud.Reference(ctx, member.Region, member.ID); {
		case errors.Is(err, errors.ErrUnsupported):
			asked.unseen[place] = true
			s.logf("Warning: %s", notice.ReferencesUnseen.With(member.Region, err))
		case err != nil:
			return "", err
		case arn != "":
			return member.ID + " is named by " + arn, nil
		}
	}
	return "", nil
}

// delete looks at r once more, since a rollback may have published it while others were being deleted.
func (s *Service) delete(ctx context.Context, r *run, verdict *Verdict) error {
	members, err := s.describe(ctx, r.AMIs)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(members, isLaunchable) {
		verdict.Keep, verdict.Why = true, "it was published while this command ran"
		return nil
	}
	for _, member := range r.members {
		s.logf("Deleting %s of image %s in %s", member.ID, r.Image, member.Region)
		if err := s.Cloud.Delete(ctx, member); err != nil {
			return err
		}
	}
	verdict.Deleted = true
	return nil
}
