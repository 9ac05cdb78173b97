package record

import (
	"cmp"
	"slices"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/notice"
)

// Released is a decision as the releases before the ledger stored it. Only this file knows its fields.
type Released struct {
	*Decision
	// IsBaseline says that every item which the build did not select was already deployed. MayLackOrphans says that the
	// build could not read earlier ones, so its list of orphans may be short.
	IsBaseline, MayLackOrphans bool
}

type releasedDecision struct {
	Decision
	Late     bool            `json:"late"`
	Fresh    bool            `json:"fresh"`
	OneOff   bool            `json:"one_off"`
	Only     bool            `json:"only"`
	Blind    bool            `json:"blind"`
	Copied   bool            `json:"copied"`
	Fold     bool            `json:"fold_validate"`
	Images   []releasedImage `json:"images"`
	Channels []struct {
		Name             string
		Reasons          []notice.Reason
		After, Launching []string
		Stays            bool
	} `json:"channels"`
	Stacks  []releasedStack   `json:"stacks"`
	Frozen  map[string]string `json:"frozen"`
	Orphans []releasedOrphan  `json:"orphans"`
}

type releasedImage struct {
	Name, Parent, Inputs, Refresh string
	Action                        Action
	Reasons                       []notice.Reason
	Known                         *Built
	Restore                       bool
}

type releasedStack struct {
	Request
	Name, Group, Frozen, Commit string
	Reasons                     []notice.Reason
	Launches, Channels, After   []string
	Upfront                     bool
	ValidateOnly                notice.Reason       `json:"validate_only"`
	LooksUp                     bool                `json:"looks_up"`
	OnlyIf                      map[string][]string `json:"only_if"`
	AfterFrozen                 bool                `json:"after_frozen"`
	ValidateInPlan              bool                `json:"validate_in_plan"`
}

type releasedOrphan struct {
	Name, Dir, Commit, State string
	Steps                    config.Steps
	ValidateOnly             notice.Reason `json:"validate_only"`
	FoundBy                  []string      `json:"found_by"`
}

func (o releasedOrphan) place() Place { return Place{o.Name, o.Dir, o.State, o.FoundBy} }

// Released reads the decision of a build that a released version decided, as tasks. Its stacks have no
// fingerprints, and no rules but a freeze: both are those of its commit.
func (r Reader) Released() (*Released, error) {
	old, err := read[releasedDecision](r, r.Keys.ReleasedDecision())
	if old == nil {
		return nil, err
	}
	d := &old.Decision
	d.Narrowed = old.Only
	if old.Late {
		d.Idle = CameLate
	} else if old.Fresh {
		d.Idle = NothingStale
	}
	for _, image := range old.Images {
		d.Tasks = append(d.Tasks, old.imageTask(image))
	}
	for _, channel := range old.Channels {
		image, _ := config.CutChannel(channel.Name)
		task := newTask(ChannelItem(channel.Name), Promote, channel.Reasons)
		task.Fingerprint, task.Launching = d.On(ImageItem(image)).Fingerprint, channel.Launching
		old.link(&task, ImageItem, []string{image})
		task.After = append(task.After, items(StackItem, channel.After)...)
		if channel.Stays {
			task.Do = Hold
		}
		d.Tasks = append(d.Tasks, task)
	}
	for _, orphan := range old.Orphans {
		d.Orphans = append(d.Orphans, Orphan{
			ID: StackItem(orphan.Name).ID(), Place: orphan.place(), Commit: orphan.Commit,
			ValidateOnly: orphan.ValidateOnly,
		})
	}
	for _, stack := range old.Stacks {
		d.Tasks = append(d.Tasks, old.stackTask(stack))
	}
	d.Tasks = InOrder(d.Tasks)
	return &Released{Decision: d, IsBaseline: d.Kind == Deploy && !old.OneOff, MayLackOrphans: old.Blind}, nil
}

func newTask(item Item, do Action, reasons []notice.Reason) Task {
	return Task{Kind: item.Kind, Place: Place{Name: item.Name}, ID: item.ID(), Do: do, Reasons: reasons}
}

func items(item func(string) Item, names []string) (items []Item) {
	for _, name := range names {
		items = append(items, item(name))
	}
	return items
}

// link has a task read images or channels, and wait for those that the build makes or moves.
func (old *releasedDecision) link(task *Task, item func(string) Item, names []string) {
	for _, source := range items(item, names) {
		task.Reads = append(task.Reads, Read{Item: source, ID: source.ID()})
		if other := old.On(source); other.Builds() || other.Do == Promote {
			task.After = append(task.After, source)
		}
	}
}

func (old *releasedDecision) imageTask(image releasedImage) Task {
	task := newTask(ImageItem(image.Name), image.Action, image.Reasons)
	task.Fingerprint, task.Refresh, task.Known, task.Restore = image.Inputs, image.Refresh, image.Known, image.Restore
	if task.Do == Build && old.Kind == Deploy {
		task.Do = Publish
	}
	if image.Parent != "" {
		old.link(&task, ImageItem, []string{image.Parent})
	}
	return task
}

func (old *releasedDecision) stackTask(stack releasedStack) Task {
	task := newTask(StackItem(stack.Name), Deliver, stack.Reasons)
	task.Upfront = stack.Upfront
	task.Group = stack.Group
	task.LooksUp = stack.LooksUp
	task.AfterHold = stack.AfterFrozen
	task.ValidateOnly = stack.ValidateOnly
	task.Commit = stack.Commit
	task.Request = stack.Request
	task.Validation = InOwnStep
	task.Request.Copied = old.Copied && !stack.Request.IsZero()
	task.Rules.Frozen = cmp.Or(stack.Frozen, old.Frozen[stack.Name])
	if at := slices.IndexFunc(old.Orphans, func(o releasedOrphan) bool { return o.Name == stack.Name }); at >= 0 {
		task.Place, task.Steps = old.Orphans[at].place(), old.Orphans[at].Steps
	}
	old.link(&task, ImageItem, stack.Launches)
	old.link(&task, ChannelItem, stack.Channels)
	task.After = append(task.After, items(StackItem, stack.After)...)
	if old.Fold || stack.ValidateInPlan {
		task.Validation = InPlan
	} else if len(stack.OnlyIf) > 0 || stack.Commit != "" {
		task.Validation = NotValidated
	}
	// A conditional stack of a deploy build gets a full plan, since no revision says what it last read.
	switch {
	case !stack.ValidateOnly.IsZero():
		task.Do, task.Validation = Validate, InOwnStep
	case old.Kind != Deploy && len(stack.OnlyIf) > 0:
		task.Do = Defer
	case old.Kind != Deploy:
		task.Do = Review
	case stack.Frozen != "":
		task.Do = Hold
	}
	return task
}

// Claimed turns a claim, as the releases before the ledger wrote, into an entry. A claim does not name its item or its
// commit, so those come from the entry that was known before it. An entry is returned as it is.
func (e Entry) Claimed(known Entry) Entry {
	if e.Revision > 0 {
		return e
	}
	e.ID, e.Place, e.SettledAt, e.Moves, e.Left = known.ID, known.Place, known.SettledAt, known.Moves, known.Left
	e.Newest, e.Changed, e.Goal = e.Build.Number, e.Build.Number, e.Launched
	e.SettledBy = known.SettledBy
	if e.IsSettled() {
		e.SettledBy = e.Build.Number
	}
	if len(e.AMIs) > 0 {
		e.Goal = IDsOf(e.AMIs)
	}
	if known.Revision == 0 && known.Newest == e.Newest && known.Phase != Unknown {
		// This is a claim that the ledger has already taken in, or a later state of it.
		e.Commit, e.Fingerprint, e.Destroy = known.Commit, known.Fingerprint, known.Destroy
	}
	if e.Destroy && e.Phase == Settled {
		e.Phase = Destroyed
	}
	return e
}
