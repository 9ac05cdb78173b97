package decide

import (
	"slices"

	"pipeline-gen/internal/history"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/request"
)

// leftWaiting names what a push would run, and a narrowed build does not.
func leftWaiting(push *record.Decision, only map[record.Item]bool) []notice.Warning {
	var names []string
	for _, item := range push.Items() {
		// A channel goes with its image, or with the stacks around it.
		if !only[item] && item != record.ChannelItem(item.Name) {
			names = append(names, item.Name)
		}
	}
	switch {
	case push.Kind != record.Deploy || len(names) == 0:
		return nil
	case !push.Everything.IsZero():
		return []notice.Warning{notice.AllLeftWaiting.With(request.OnlyVariable)}
	}
	return []notice.Warning{notice.LeftWaiting.With(request.OnlyVariable, listed(names))}
}

// selectNarrowed selects again what narrowed builds since the base have run. Their commit
// may not be this one, and what rests on those items was left out.
func (d *decider) selectNarrowed() {
	for _, build := range d.Deploys.Since {
		if build.Only == nil {
			continue
		}
		for _, item := range build.Only.Items() {
			if !d.isDestroyedSince(item, build.Number) {
				d.follow(item, notice.RanAlone, build.Number)
			}
		}
	}
}

// isDestroyedSince reports whether a narrowed build, of this number or later, destroyed a stack on request. It stays so until a change selects it.
func (d *decider) isDestroyedSince(item record.Item, number int) bool {
	return slices.ContainsFunc(d.Deploys.Since, func(build history.Unrecorded) bool { return build.Number >= number && build.Destroyed[item] })
}
