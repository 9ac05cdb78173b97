// Package approval decides whether a plan needs a person's yes, asks for it, and checks the answer.
//
// [Required] is the rule. [Block] asks in a build, and [Prompt] in a terminal.
//
// An answer approves one plan. A block is normally uploaded only once its plan is recorded and shown,
// and that record is never replaced. A block that has to be uploaded up front can be answered too
// early, so such an answer is detected, and approves nothing. A stale plan is made again and asks again.
// The stacks of an approval group share a block, which approves each of the plans that were recorded before it.
//
// It is not guaranteed that the approver read the plan, or is someone other than the commit's author.
// Who may answer a block is Buildkite's to enforce, through `allowed_teams`. Code that runs in a job
// with the agent's credentials can run Terraform without asking at all.
package approval
