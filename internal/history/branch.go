package history

import (
	"cmp"
	"context"
	"errors"

	"pipeline-gen/internal/buildkite"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/request"
)

const buildsPerPage = 30

// Deploys is the deploy branch's history, back to the base.
type Deploys struct {
	// Base is the newest earlier deploy build with a decision; nil when there is none.
	Base *Past
	// Sighted is the newest build up to the base whose list of orphans is whole; nil when there is none.
	Sighted *Past
	// Forward is the newest build up to the base that was no rollback; nil when there is none.
	Forward *Past
	// Since are the deploy builds after the base, newest first. They left no
	// decision to build on, but may yet run.
	Since []Unrecorded
	// OtherProject says that one of those was decided under another project name.
	OtherProject bool
	// Earlier are all of those builds, and more back to the last that was no rollback. One has the newest commit so far.
	Earlier []buildkite.Build
}

// Unrecorded is a deploy build with no decision to build on.
type Unrecorded struct {
	buildkite.Build
	// OneOff says that it was decided against --base, so its commit does not tell what it changed.
	OneOff bool
	// Only is the decision of a narrowed build, which names all that it can have changed.
	Only *record.Decision
	// Destroyed holds the stacks that a narrowed build was asked to destroy, and has.
	Destroyed map[record.Item]bool
}

// HasCommit is false for a build of "HEAD" that has not yet found out which commit that is.
func (u Unrecorded) HasCommit() bool { return u.Commit != "HEAD" && u.Commit != "" }

// Deploys looks back from the build numbered before; 0 starts at the newest.
func (h *History) Deploys(ctx context.Context, branch string, before int) (Deploys, error) {
	var deploys Deploys
	for build, err := range h.builds(ctx, buildkite.Query{Branch: branch, PerPage: buildsPerPage}) {
		if errors.Is(err, errTooDeep) {
			if deploys.Sighted == nil {
				if deploys.Sighted, err = h.lastSighted(ctx, branch, before); err != nil {
					return Deploys{}, err
				}
			}
			break
		}
		if err != nil {
			return Deploys{}, err
		}
		if before > 0 && build.Number >= before || !h.mayDeploy(build) {
			continue
		}
		past, err := h.read(build)
		switch {
		case past != nil && past.Decision.Kind != record.Deploy:
			continue
		case deploys.Base != nil:
		case err != nil:
			return Deploys{}, err
		case past == nil || past.Decision.OneOff:
			unrecorded := Unrecorded{Build: build, OneOff: past != nil}
			if past != nil && past.Decision.Only {
				unrecorded.Only, unrecorded.Destroyed = past.Decision, h.destroyedBy(build, past.Decision)
			}
			deploys.Since = append(deploys.Since, unrecorded)
			deploys.OtherProject = deploys.OtherProject || h.hasOtherProject(build)
		default:
			deploys.Base = past
			if err := past.readClaims(h.Records(build)); err != nil {
				return Deploys{}, err
			}
		}
		deploys.Earlier = append(deploys.Earlier, build)
		if past == nil || past.Decision.OneOff {
			continue
		}
		if deploys.Sighted == nil && !past.Decision.Blind {
			deploys.Sighted = past
		}
		if !past.Decision.Rollback {
			if deploys.Forward = cmp.Or(deploys.Forward, past); deploys.Sighted != nil {
				break
			}
		}
	}
	return deploys, nil
}

// lastSighted finds Deploys.Sighted by its marker. It cannot be the base, since the builds after it are not all known.
func (h *History) lastSighted(ctx context.Context, branch string, before int) (*Past, error) {
	query := buildkite.Query{Branch: branch, MetaDataKey: h.Keys.Deploys(), MetaDataValue: record.MarkerValue, Page: 1, PerPage: buildsPerPage}
	builds, _, err := h.API.Builds(ctx, query)
	for _, build := range builds {
		if build.Branch == branch && (before == 0 || build.Number < before) && h.mayDeploy(build) {
			if past, err := h.read(build); err != nil || past != nil && !past.Decision.Blind {
				return past, err
			}
		}
	}
	return nil, err
}

func (h *History) destroyedBy(build buildkite.Build, decision *record.Decision) map[record.Item]bool {
	destroyed := map[record.Item]bool{}
	for _, stack := range decision.Stacks {
		if item := record.StackItem(stack.Name); stack.Destroy && !decision.Rollback {
			// A claim that cannot be read settles nothing.
			claim, _ := h.Records(build).Claim(item)
			destroyed[item] = claim.IsSettled()
		}
	}
	return destroyed
}

// Newer returns the newest deploy build after the one of this number that has decided, or nil.
func (h *History) Newer(ctx context.Context, number int) (*Past, error) {
	builds, _, err := h.API.Builds(ctx, buildkite.Query{Branch: h.DeployBranch, Page: 1, PerPage: 5})
	for _, build := range builds {
		if build.Number > number && build.Branch == h.DeployBranch && h.mayDeploy(build) && !build.IsCanceled() {
			if past, err := h.read(build); err != nil || past != nil && past.Decision.Kind == record.Deploy {
				return past, err
			}
		}
	}
	return nil, err
}

// mayDeploy is given a build of the deploy branch. While a pull request from that branch is open, each of its pushes carries it.
func (h *History) mayDeploy(build buildkite.Build) bool {
	return !build.IsForeign(h.Repository) && build.Tag == "" && build.Env[request.ModeVariable] != string(record.Drift)
}

func (h *History) hasOtherProject(build buildkite.Build) bool {
	for key := range build.MetaData {
		if record.IsDecisionKey(key) && key != h.Keys.Decision() {
			return true
		}
	}
	return false
}

// LastPreview returns the branch's latest earlier preview build, or nil. It
// only saves jobs, so it looks no further than one page.
func (h *History) LastPreview(ctx context.Context, branch string, before int, fork bool) (*Past, error) {
	builds, _, err := h.API.Builds(ctx, buildkite.Query{Branch: branch, Page: 1, PerPage: buildsPerPage})
	for _, build := range builds {
		if build.Branch != branch || before > 0 && build.Number >= before {
			continue
		}
		past, err := h.read(build)
		if err != nil || past != nil && past.Decision.Kind == record.Preview && past.Decision.Fork == fork {
			return past, err
		}
	}
	return nil, err
}

// Build returns one build's past, or nil when it left no decision.
func (h *History) Build(ctx context.Context, number int) (*Past, error) {
	build, err := h.API.Build(ctx, number)
	if err != nil {
		return nil, err
	}
	return h.read(build)
}

func (h *History) read(build buildkite.Build) (*Past, error) {
	past, err := ReadImages(h.Records(build), record.BuildRef{Number: build.Number, URL: build.URL})
	if past != nil {
		past.Canceled = build.IsCanceled()
	}
	return past, err
}

// LatestClaims returns the newest claim on each item, as far back as the
// search reaches, in a few requests however many items there are.
func (h *History) LatestClaims(ctx context.Context, branch string, items []record.Item) (map[record.Item]*record.Claim, error) {
	claims := map[record.Item]*record.Claim{}
	for build, err := range h.builds(ctx, buildkite.Query{Branch: branch, PerPage: 100}) {
		if errors.Is(err, errTooDeep) {
			break
		}
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			if claims[item] != nil || !h.mayDeploy(build) {
				continue
			}
			claim, err := h.Records(build).Claim(item)
			if err != nil {
				return nil, inBuild(build.Number, err)
			}
			if claim != nil {
				claims[item] = claim
			}
		}
		if len(claims) == len(items) {
			break
		}
	}
	return claims, nil
}
