package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pipeline-gen/internal/ami"
	"pipeline-gen/internal/config"
	"pipeline-gen/internal/decide"
	"pipeline-gen/internal/image"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/report"
)

// PublishImage moves the `published` tag to the set that is recorded as built.
func (r *Runner) PublishImage(ctx context.Context, name string) error {
	task := r.Decision.On(record.ImageItem(name))
	if !r.deploys() || task.Do != record.Publish {
		return r.errNotDeploying("publish", name)
	}
	own, err := r.Ledger.Records(ctx).Entry(task.ID)
	if err != nil {
		return err
	}
	built, err := r.ownSet(ctx, name)
	if err != nil {
		return err
	}
	if own.IsSettled() && slices.Equal(own.AMIs, built.AMIs) {
		fmt.Fprintf(r.Log, "This build has already published %s.\n", name)
	} else if err := r.moveTag(ctx, task, built, true); err != nil {
		return err
	}
	r.Reporter.Progress(ctx, task.Item(), record.Progress{Status: record.StatusPublished})
	return nil
}

// Promote moves a channel, named as "web:production", to this build's set, once the stacks before it have settled on that set.
func (r *Runner) Promote(ctx context.Context, name string, attempt int) error {
	task := r.Decision.On(record.ChannelItem(name))
	if !r.deploys() || task.Do != record.Promote {
		return r.errNotDeploying("promote", name)
	}
	own, err := r.Ledger.Records(ctx).Entry(task.ID)
	if err != nil {
		return err
	}
	if own.IsSettled() {
		fmt.Fprintf(r.Log, "This build has already moved %s.\n", name)
	} else if err := r.promote(ctx, task, attempt > 1 || r.AskToPromote == nil); errors.Is(err, errAsked) {
		return nil
	} else if err != nil {
		return r.hold(ctx, task, err)
	}
	r.Reporter.Progress(ctx, task.Item(), record.Progress{Status: record.StatusPromoted})
	return nil
}

// errAsked ends a promotion that now waits behind a block.
var errAsked = errors.New("it asks")

func (r *Runner) promote(ctx context.Context, task record.Task, approved bool) error {
	if err := r.Ledger.RequireSettled(ctx, r.Decision, task); err != nil {
		return err
	}
	name, _ := config.CutChannel(task.Name)
	amis, _, err := r.setOf(ctx, config.ImageRef{Image: name})
	if err != nil {
		return err
	}
	if err := r.requireRan(ctx, task, amis); err != nil {
		return err
	}
	return r.moveTag(ctx, task, record.Built{AMIs: amis}, approved)
}

// askIfUnproven puts a promotion behind a block where its set has a mark, or the hosts before it may not have run it.
func (r *Runner) askIfUnproven(ctx context.Context, task record.Task, warnings []notice.Warning) error {
	var doubts []string
	for _, warning := range warnings {
		doubts = append(doubts, strings.Replace(warning.Text, "The plan launches", "It takes", 1))
	}
	for _, name := range task.Launching {
		ran, err := r.Ledger.Seen(ctx, r.Decision.On(record.StackItem(name)).ID)
		if err != nil {
			return err
		}
		if ran.Unproven != "" {
			doubts = append(doubts, fmt.Sprintf("The hosts of %s may not run this image: %s.", name, ran.Unproven))
		}
	}
	if len(doubts) == 0 {
		return nil
	}
	doubt := strings.Join(record.Abridge(doubts, 3), " ")
	fmt.Fprintln(r.Log, doubt)
	if err := r.AskToPromote(ctx, task, doubt); err != nil {
		return err
	}
	r.Reporter.Progress(ctx, task.Item(), record.Progress{Status: record.StatusAsking, Note: doubt})
	return errAsked
}

// moveTag moves the tag of an image or a channel.
func (r *Runner) moveTag(ctx context.Context, task record.Task, built record.Built, approved bool) error {
	images, err := r.Images()
	if err != nil {
		return err
	}
	j, err := r.begin(ctx, task)
	if err != nil {
		return err
	}
	name, channel := cutPointer(task.Item())
	present, _, err := images.InChannel(ctx, name, channel)
	if err != nil {
		return err
	}
	if err := r.checkMove(ctx, j, present, built.AMIs, approved); err != nil {
		return err
	}
	if j.turn.Read, err = r.Ledger.Revisions(ctx, task); err != nil {
		return err
	}
	verb, result := "Publish", "published"
	if channel != "" {
		verb, result = "Promote", "promoted to channel "+channel
	}
	r.Log.Section(verb + " image " + name)
	stays := j.Entry.IsSettled() && slices.Equal(j.Entry.Goal, j.Goal) && slices.Equal(record.IDsOf(present.AMIs), j.Goal)
	if !stays {
		if err := j.turn.StartPublish(ctx, built); err != nil {
			return err
		}
	}
	notes, err := r.withdraw(ctx, images, j, built.AMIs)
	if err != nil {
		return err
	}
	publication, err := images.Publish(ctx, name, channel, built.AMIs, j.turn.Replaces, parametersOf(r.Project.Config(), j.tip.Graph, name, channel)...)
	if err != nil {
		return err
	}
	if !stays {
		j.turn.Moves = j.turn.Moves.InDoubt(j.turn.NextRevision())
	}
	if err := j.turn.Settle(ctx); err != nil {
		return err
	}
	return r.Reporter.Image(ctx, result, publication.Set, append(notes, publication.Notes...))
}

func (r *Runner) checkMove(ctx context.Context, j *attempt, present image.Set, amis []record.AMI, approved bool) error {
	j.Goal = record.IDsOf(amis)
	if slices.Equal(record.IDsOf(present.AMIs), j.Goal) && !j.Entry.IsHalfDone() {
		// The tag is there already, so no rule and no revert speaks against it.
		return j.CheckNewerWork()
	}
	known := slices.Concat(j.Entry.AMIs, j.Entry.Replaces)
	j.Blind = j.Blind || slices.ContainsFunc(present.AMIs, func(ami record.AMI) bool { return !slices.Contains(known, ami) })
	if err := j.Check(); err != nil {
		return err
	}
	if j.Blind && j.Task.Kind == record.Image && !j.Rollback && !j.Task.Restore {
		if err := r.requireNoLaterRefresh(ctx, j.Task, present, amis); err != nil {
			return err
		}
	}
	warnings, _, err := r.checkImages(ctx, j, amis)
	if err != nil || approved {
		return err
	}
	return r.askIfUnproven(ctx, j.Task, warnings)
}

// requireNoLaterRefresh is for a publish that the ledger cannot place. A newer set of the same inputs is then newer work.
func (r *Runner) requireNoLaterRefresh(ctx context.Context, task record.Task, present image.Set, amis []record.AMI) error {
	images, err := r.Images()
	if err != nil {
		return err
	}
	req, err := r.imageRequest(ctx, images, task.Name, &record.Built{AMIs: amis})
	if err != nil {
		return err
	}
	own, _, err := images.Find(ctx, req)
	if err == nil && own.Fingerprint == present.Fingerprint && own.Created.Before(present.Created) && !present.Revoked {
		return fmt.Errorf("%s: %w, since a newer set of the same inputs is published.\nNothing was changed", task.Name, decide.ErrSuperseded)
	}
	return err
}

// withdraw marks the set that a rollback replaces. The lack of that one permission must not stop the rollback.
func (r *Runner) withdraw(ctx context.Context, images Images, j *attempt, amis []record.AMI) ([]notice.Warning, error) {
	if j.Task.Kind != record.Image || !r.Decision.Rollback && !j.Task.Restore {
		return nil, nil
	}
	// Even where the tag stays, it has chosen that set over any that an older build has yet to publish.
	j.turn.Changed = max(j.turn.Changed, j.Build)
	err := images.Withdraw(ctx, j.Task.Name, amis, j.Build)
	if errors.Is(err, ami.ErrDenied) {
		return []notice.Warning{notice.NotWithdrawn.With(err)}, nil
	}
	return nil, err
}

// requireRan checks what the stacks before a channel were planned with. To be settled is not
// enough: a lookup finds whatever has the tag at that moment, and a newer build may have moved it.
func (r *Runner) requireRan(ctx context.Context, task record.Task, amis []record.AMI) error {
	others := map[string][]string{}
	for _, name := range task.Launching {
		ran, err := r.Ledger.Seen(ctx, r.Decision.On(record.StackItem(name)).ID)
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
	image, _ := config.CutChannel(task.Name)
	for _, name := range slices.Sorted(maps.Keys(others)) {
		ours, err := images.Inspect(ctx, others[name], nil)
		if err != nil {
			return err
		}
		// A lookup that was linked only in doubt may turn out to launch no AMI of this image. That is fine if another stack ran the set.
		if len(others) == len(task.Launching) || slices.ContainsFunc(ours, func(ami record.AMIStatus) bool { return ami.Image == image }) {
			return r.errNotRun(ctx, task.Name, name, amis, others[name])
		}
	}
	return nil
}

func (r *Runner) errNotRun(ctx context.Context, channel, stack string, amis []record.AMI, launched []string) error {
	image, _ := config.CutChannel(channel)
	published, err := r.begin(ctx, r.Decision.On(record.ImageItem(image)))
	if err != nil {
		return err
	}
	published.Goal = record.IDsOf(amis)
	if err := published.CheckNewerWork(); err != nil {
		return err
	}
	return fmt.Errorf("%s stays where it is: this build's set is %s, and stack %s was planned with %s.\n"+
		"A tag was moved by hand, or the stack's lookup is read only during the apply. A New Build plans it again, and then promotes",
		channel, report.AMIList(amis), stack, cmp.Or(strings.Join(launched, ", "), "no known AMI"))
}
