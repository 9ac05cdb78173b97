// Package ledger is a job's access to what is deployed, and to its own build's records.
//
// # How builds take turns
//
// A job that will change production goes through these steps:
//
//  1. It runs inside the item's concurrency group, so no other job works on the item until it ends.
//  2. [Ledger.Turn] asks the [Store] for the item's newest entry. Package decide then says whether the job may go on.
//  3. Before its first side effect it writes the entry, as started. From then on an older build
//     that would do something else stops at step 2, even if this job is killed.
//  4. When the work and its checks are done, it writes the entry again, as settled.
//
// A stack's entry also names the last apply job that started on it. A plan notes that name when it is made. If the
// apply finds another, the plan is stale, even where the job in between was killed before it changed the state.
//
// # What is not guaranteed
//
// Without a store a job sees only its own build's entries, and goes by the deploy branch alone. A terminal is in no
// concurrency group, and writes only to a store that refuses the second of two writers. Whoever can write to the store
// can forge an entry.
package ledger
