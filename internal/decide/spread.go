package decide

import (
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
)

// spread selects what takes values from a selected item: an image's children and channels, and the stacks that launch
// or read one.
func (d *decider) spread() {
	for _, c := range d.all {
		switch c.Kind {
		case record.Image:
			d.spreadToImage(c)
		case record.Channel:
			d.spreadToChannel(c)
		}
	}
	type edge struct {
		reader *candidate
		read   record.Read
	}
	readers := map[record.Item][]edge{}
	var queue []*candidate
	for _, c := range d.all {
		if c.need > none {
			queue = append(queue, c)
		}
		for _, read := range c.Reads {
			if c.Kind == record.Stack && c.former == nil {
				readers[read.Item] = append(readers[read.Item], edge{c, read})
			}
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		source := queue[0]
		if source.Do == record.Hold || source.former != nil {
			continue
		}
		for _, e := range readers[source.Item()] {
			wasSelected := e.reader.need > none
			d.spreadToStack(e.reader, e.read, source)
			if !wasSelected && e.reader.need > none {
				queue = append(queue, e.reader)
			}
		}
	}
}

func (d *decider) spreadToStack(c *candidate, read record.Read, source *candidate) {
	// Nobody can tell which outputs a destroy moves, or a change that no build applies. Their readers get a full plan.
	isWatched := d.isWatched(source) && !source.changed
	isOpaque := source.Request.Destroy || !source.ValidateOnly.IsZero()
	switch {
	case source.Kind == record.Image:
		d.wantBecause(c, source.need, notice.LaunchesImage.With(source.Name))
	case source.Kind == record.Channel:
		d.wantBecause(c, source.need, notice.LaunchesChannel.With(source.Name))
	case isWatched:
		if c.ValidateOnly.IsZero() {
			d.wantBecause(c, ifMoved, notice.ReadsState.With(source.Name))
		}
	case read.Uses == record.AnyApply:
		d.wantBecause(c, owed, notice.NeedsStack.With(source.Name))
	case read.Uses == record.AnyOutput || isOpaque || !c.ValidateOnly.IsZero():
		d.wantBecause(c, owed, notice.ReadsState.With(source.Name))
	default:
		d.wantBecause(c, ifMoved, notice.ReadsState.With(source.Name))
	}
}

// wantBecause selects an item because of another. It does nothing when everything is selected, since the reason would
// add nothing.
func (d *decider) wantBecause(c *candidate, level need, reason notice.Reason) {
	if d.Everything.IsZero() {
		c.changed = c.changed || !c.ValidateOnly.IsZero()
		d.want(c, level, reason)
	}
}
