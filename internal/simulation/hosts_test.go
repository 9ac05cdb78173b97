package simulation

import (
	"context"
	"errors"
	"fmt"

	"pipeline-gen/internal/ami"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/rollout"
	"pipeline-gen/internal/testkit/fakebk"
)

// group is a stack's autoscaling group. Its refresh moves on only as it is looked at.
type group struct {
	// hosts is the AMI that they run.
	hosts   string
	refresh ami.Refresh
	// startedBy is the job whose apply started the refresh.
	startedBy *process
	// hidden denies every look at it.
	hidden bool
}

var noRefresh ami.Refresh

// launch is what an apply does to the hosts. A new group starts on its AMI, and a new refresh replaces one that is under way.
func (t terraform) launch(d *deployment, id string) {
	switch {
	case !t.project.stack(t.name).rollsOut || d.hosts == "" || id == "":
		d.hosts, d.refresh = id, noRefresh
	case id != d.ami:
		d.refresh, d.startedBy = ami.Refresh{ID: fmt.Sprint("refresh-", t.oracle.tick()), Status: "InProgress"}, t.process
	}
}

func (t terraform) Conclude(ctx context.Context, s *graph.Stack, judge func(rollout.Look) (bool, error)) error {
	d := t.stateOf(s)
	verifies, err := judge(func(ctx context.Context, _ record.Rollout) (*ami.Group, error) { return t.lookAt(ctx, d) })
	if !verifies || err != nil {
		return err
	}
	unlock, err := t.oracle.terraformRuns(t.process, s)
	if err != nil {
		return err
	}
	defer unlock()
	return t.verify(ctx, d)
}

func (t terraform) lookAt(ctx context.Context, d *deployment) (*ami.Group, error) {
	if d.hidden {
		return nil, fmt.Errorf("autoscaling:DescribeAutoScalingGroups: %w", ami.ErrDenied)
	}
	if err := t.reach(ctx, groupRead); err != nil {
		return nil, err
	}
	if d.refresh.Status == "InProgress" {
		if d.refresh.Percent += 50; d.refresh.Percent >= 100 {
			id := d.refresh.ID
			switch err := t.reach(ctx, refreshEnds); {
			case d.refresh.ID != id || d.refresh.Status != "InProgress":
			case errors.Is(err, errOutage):
				t.note(rolloutFailed, "the refresh of %s fails", t.name)
				d.refresh.Status, d.refresh.Reason = "Failed", "the new hosts are not healthy"
			default:
				t.note(rolledOut, "the hosts of %s now run %s", t.name, d.ami)
				d.refresh.Status, d.hosts = "Successful", d.ami
			}
		}
	}
	return &ami.Group{Refresh: d.refresh, Hosts: []ami.Host{{ID: "i-1", AMI: d.hosts, Healthy: true}}}, nil
}

// mendHosts starts a new refresh by hand wherever one has failed, and that one succeeds.
func (w *world) mendHosts() {
	for _, spec := range w.project.stacks {
		if d := w.deployments[spec.name]; d.refresh.Status == "Failed" {
			d.hosts, d.refresh = d.ami, ami.Refresh{ID: fmt.Sprint("refresh-", w.oracle.tick()), Status: "Successful"}
		}
	}
}

// knowsOfRefresh reports whether a job had the means to hear of a stack's refresh, and to look at it.
func (o *oracle) knowsOfRefresh(p *process, d *deployment) bool {
	by := d.startedBy
	return by != nil && !d.hidden && !o.w.strayed && !o.w.reached[migrated] && (by.job.Build == p.job.Build || o.canKnow(p, by) && !o.lostLedgerSince(by.job.Build))
}

// lostLedgerSince reports whether a job of a build, or of a later one, has had to do without the ledger.
func (o *oracle) lostLedgerSince(b *fakebk.Build) bool {
	for _, p := range o.w.processes {
		if p.job.Build.Number >= b.Number && !p.hasStore {
			return true
		}
	}
	return false
}
