package image

import (
	"context"
	"errors"
	"slices"
)

// tagFailed names the stack whose rollout or checks an AMI has failed.
const tagFailed = "pipeline-gen:failed"

// MarkFailed marks the sets that have any of ids as having failed in a stack or, with failed false, takes that stack's
// mark off. The first stack to fail a set keeps the mark.
func (s *Service) MarkFailed(ctx context.Context, ids []string, stack string, failed bool) error {
	if len(s.Graph.Images) == 0 {
		return nil
	}
	runs, err := s.search(ctx, everyImage)
	for _, r := range where(runs, func(r *run) bool { return slices.ContainsFunc(ids, r.has) }) {
		for _, member := range r.members {
			switch mark := member.Tags[tagFailed]; {
			case failed && mark == "":
				err = errors.Join(err, s.as(r.role).tag(ctx, recordOf(member), map[string]string{tagFailed: fitTag(stack)}))
			case !failed && mark == fitTag(stack):
				err = errors.Join(err, s.as(r.role).untag(ctx, recordOf(member), tagFailed))
			}
		}
	}
	return err
}
