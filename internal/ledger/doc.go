// Package ledger keeps a build's records, and the claims by which builds take turns without a server.
//
// # The claim protocol
//
// A claim is a record which says that one build has started or settled one image or stack.
// A job that will change production goes through these steps:
//
//  1. It runs inside the item's concurrency group, so no other job works on the item until it ends.
//  2. [Claim.TakeOver] asks Buildkite for the newest build with a claim on the item. If that build is
//     newer, the job stops with [ErrSuperseded]. Otherwise it copies what that claim knows.
//  3. Before its first side effect it stores its own claim, as started. From then on every older
//     build stops at step 2, even if this job is killed.
//  4. When the work and its checks are done, it stores the claim again, as settled. The next deploy
//     build selects again whatever this one selected and did not settle.
//
// A stack's claim also names the last apply job that started on it, in any build. A plan notes that
// name when it is made. If [Claim.RequireFresh] finds another, the plan is stale, even where the apply
// in between was killed before it changed the state's serial. No clocks are compared.
//
// # What is not guaranteed
//
// Without an API token a job sees only its own build's claims, so nothing bars an older build.
// A terminal's ledger is in memory: it neither sees claims nor leaves any, and only Terraform's own
// state lock and serial stand between it and a job. Claims in builds that Buildkite has deleted are
// forgotten. Whoever can write a build's meta-data can forge one.
package ledger
