// Package simulation holds only tests. They run the product's own job, history,
// decide, pipeline and image code against a Buildkite, git, Terraform, Packer
// and EC2 in memory, while an oracle that reads none of the product's records
// checks the promises.
//
//	go test ./internal/simulation                      a few hundred random schedules, the named ones, and the mutants
//	make soak                                          100,000 schedules (PIPELINE_GEN_SCHEDULES)
//	PIPELINE_GEN_SEED=7 go test -v -run TestPromises   in this directory: one schedule, with its trace
//
// It does not show that the hosted Buildkite schedules as fakebk does. Nor does
// it model EC2's lagging reads, or a Terraform that outlives its job.
package simulation
