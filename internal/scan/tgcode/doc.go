// Package tgcode reads a Terragrunt unit for what it depends on: files, a module and other units.
// It runs nothing, so get_env, run_cmd and the outputs of dependencies are unknown to it.
//
// It guarantees that:
//   - Each expression is worked out apart from the others, so one that is unknown costs only what uses it.
//   - A path that is partly unknown watches every file that it may be, and is listed among the unit's [Doubt]s.
//
// It does not guarantee that:
//   - What a hook or run_cmd reads is seen. Only the files that its words name are.
//   - Every input counts. A hook or var file that another block overrides is still watched.
package tgcode
