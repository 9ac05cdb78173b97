package run

import (
	"context"

	"pipeline-gen/internal/approval"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/stack"
)

// compareWithPreview notes on a deploy build's plan how it compares with its pull request's, and returns that note.
func (r *Runner) compareWithPreview(ctx context.Context, name string, plan *stack.Plan) (none notice.Warning) {
	request := r.Decision.PullRequest
	if request == nil || request.PreviewID == "" || plan.RunsRemotely {
		return none
	}
	// A record that cannot be read counts as none, and the plan then asks.
	then, _ := r.Ledger.RecordsOf(ctx, request.PreviewID).Shown(name)
	compared := approval.Compare(approval.Describe(plan, r.Hide), then, request.Number)
	// A note gives a plan an annotation, which an empty one deserves only if the reviewers saw more.
	if plan.Changes || compared.Kind == notice.OtherPlan {
		plan.Notes = append([]notice.Warning{compared}, plan.Notes...)
	}
	return compared
}
