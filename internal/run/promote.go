package run

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/ledger"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/report"
)

// Promote moves a channel, named as "web:production", to this build's set, once the stacks before it have settled on that set.
func (r *Runner) Promote(ctx context.Context, name string) error {
	choice, item := r.Decision.Channel(name), record.ChannelItem(name)
	if !r.deploys() || choice == nil {
		return r.errNotDeploying("promote", name)
	}
	claim, err := r.Ledger.Claim(ctx, item)
	if err != nil {
		return err
	}
	if claim.IsSettled() {
		fmt.Fprintf(r.Log, "This build has already moved %s.\n", name)
	} else if err := r.promote(ctx, *choice, claim); r.isHeld(ctx, item, err) {
		return nil
	} else if err != nil {
		return err
	}
	r.Reporter.Progress(ctx, item, record.Progress{Status: record.StatusPromoted})
	return nil
}

func (r *Runner) promote(ctx context.Context, choice record.Channel, claim *ledger.Claim) error {
	image, channel := config.CutChannel(choice.Name)
	if err := r.Ledger.RequireSettled(ctx, choice.Name, r.comesAfter(record.Stack{After: choice.After})); err != nil {
		return err
	}
	amis, _, err := r.setOf(ctx, config.ImageRef{Image: image})
	if err != nil {
		return err
	}
	if err := r.requireRan(ctx, choice, amis); err != nil {
		return err
	}
	return r.moveTag(ctx, image, channel, amis, claim)
}

// requireRan checks what the stacks before a channel were planned with. To be settled is not
// enough: a lookup finds whatever has the tag at that moment, and a newer build may have moved it.
func (r *Runner) requireRan(ctx context.Context, choice record.Channel, amis []record.AMI) error {
	others := map[string][]string{}
	for _, name := range choice.Launching {
		ran, err := r.Ledger.Claim(ctx, record.StackItem(name))
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(amis, func(ami record.AMI) bool { return slices.Contains(ran.Launched, ami.ID) }) {
			others[name] = ran.Launched
		}
	}
	images, err := r.Images()
	if err != nil {
		return err
	}
	image, _ := config.CutChannel(choice.Name)
	for _, name := range slices.Sorted(maps.Keys(others)) {
		ours, err := images.Inspect(ctx, others[name], nil)
		if err != nil {
			return err
		}
		// A lookup that was linked only in doubt may turn out to launch no AMI of this image. That is fine if another stack ran the set.
		if len(others) == len(choice.Launching) || slices.ContainsFunc(ours, func(ami record.AMIStatus) bool { return ami.Image == image }) {
			return r.errNotRun(ctx, choice.Name, name, amis, others[name])
		}
	}
	return nil
}

func (r *Runner) errNotRun(ctx context.Context, channel, stack string, amis []record.AMI, launched []string) error {
	image, _ := config.CutChannel(channel)
	published, err := r.Ledger.Claim(ctx, record.ImageItem(image))
	if err == nil {
		err = published.TakeOver(ctx)
	}
	if err != nil {
		return err
	}
	return fmt.Errorf("%s stays where it is: this build's set is %s, and stack %s was planned with %s.\n"+
		"A tag was moved by hand, or the stack's lookup is read only during the apply. A New Build plans it again, and then promotes",
		channel, report.AMIList(amis), stack, cmp.Or(strings.Join(launched, ", "), "no known AMI"))
}
