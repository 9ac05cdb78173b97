package decide

import (
	"cmp"
	"slices"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
)

func (d *decider) decideStacks() {
	for _, stack := range d.Graph.Stacks {
		item := record.StackItem(stack.Name)
		for _, name := range d.launched(stack) {
			if image := d.decision.Image(name); image != nil && image.Action != record.Leave {
				d.follow(item, notice.LaunchesImage, name)
			}
		}
		for _, name := range d.moving(stack) {
			d.follow(item, notice.LaunchesChannel, name)
		}
		for _, variable := range d.Requests.Naming(stack.Name) {
			d.add(item, notice.NamedByVariable, variable)
		}
	}
	d.selectReaders()

	choices := map[string]*record.Stack{}
	var names []string
	for _, stack := range d.Graph.Stacks {
		if d.selected(record.StackItem(stack.Name)) {
			choices[stack.Name] = d.decideStack(stack)
			names = append(names, stack.Name)
		}
	}
	for _, name := range names {
		stack, choice := d.Graph.Stack(name), choices[name]
		choice.OnlyIf = d.condition(stack, choices)
		if d.Kind == record.Preview && stack.Settings.Preview == config.PreviewValidate && !choice.IsConditional() {
			choice.ValidateOnly = cmp.Or(choice.ValidateOnly, notice.PreviewValidates.With())
		}
	}
	d.order(names, choices)
	for _, name := range inOrder(names, func(name string) []string { return choices[name].After }) {
		d.decision.Stacks = append(d.decision.Stacks, *choices[name])
	}
	d.decision.UnselectedStacks = len(d.Graph.Stacks) - len(names)
	d.freeze()
	d.group()
	d.decideOrphans()
}

// selectReaders lets selection flow to the stacks that need a selected one.
func (d *decider) selectReaders() {
	readers := map[string][]*graph.Stack{}
	var queue []string
	for _, stack := range d.Graph.Stacks {
		for _, upstream := range slices.Concat(stack.Needs, stack.CyclicReads) {
			readers[upstream] = append(readers[upstream], stack)
		}
		if d.selected(record.StackItem(stack.Name)) {
			queue = append(queue, stack.Name)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		upstream := queue[0]
		for _, reader := range readers[upstream] {
			item := record.StackItem(reader.Name)
			if !d.allows(item) {
				continue
			}
			if !d.selected(item) {
				queue = append(queue, reader.Name)
			}
			if slices.Contains(reader.DeclaredNeeds, upstream) {
				d.follow(item, notice.NeedsStack, upstream)
			} else {
				d.follow(item, notice.ReadsState, upstream)
			}
		}
	}
}

func (d *decider) decideStack(stack *graph.Stack) *record.Stack {
	choice := d.Requests.Of(stack.Name)
	choice.Reasons, choice.ValidateOnly, choice.Launches = d.reasons[record.StackItem(stack.Name)], stack.ValidateOnly, d.launched(stack)
	if stack.IsPlanned() {
		choice.Channels, choice.LooksUp = d.moving(stack), stack.LooksUp
	}
	choice.ValidateInPlan = stack.Settings.ValidateInPlan && d.Kind != record.Drift
	if d.Kind == record.Deploy {
		choice.Was = d.earlierName(stack.Name)
		choice.Upfront = stack.Settings.ApplyStep == config.ApplyUpfront
	} else {
		choice.UnlockID = ""
	}
	return &choice
}

// earlierName returns what a stack was called, until a build has settled it under its present name.
func (d *decider) earlierName(name string) string {
	was := ""
	for _, change := range d.Changes {
		was = cmp.Or(was, change.Delta.Moved[name])
	}
	if base := d.Deploys.Base; base != nil && !base.Settled[record.StackItem(cmp.Or(was, name))] {
		return cmp.Or(base.Decision.OnStack(cmp.Or(was, name)).Was, was)
	}
	return was
}

// condition returns the outputs whose moving would give a stack something to plan. It is nil
// where anything else selects the stack, or where this build cannot tell whether they move.
func (d *decider) condition(stack *graph.Stack, choices map[string]*record.Stack) map[string][]string {
	otherReason := func(reason notice.Reason) bool { return reason.Kind != notice.ReadsState }
	// A read in a cycle does not wait for the stack that it reads.
	unordered := func(name string) bool { return choices[name] != nil }
	if !stack.IsPlanned() || slices.ContainsFunc(choices[stack.Name].Reasons, otherReason) || slices.ContainsFunc(stack.CyclicReads, unordered) {
		return nil
	}
	condition := map[string][]string{}
	for _, name := range stack.Needs {
		upstream := choices[name]
		if upstream == nil {
			continue
		}
		outputs, told := stack.OutputsUsed(name)
		if !told || !d.Graph.Stack(name).IsPlanned() || upstream.Destroy {
			return nil
		}
		condition[name] = outputs
	}
	return condition
}

// order has each planned stack wait for the nearest planned ones before it, through any that are not.
func (d *decider) order(names []string, choices map[string]*record.Stack) {
	planned := func(name string) bool { return choices[name] != nil && choices[name].IsPlanned() }
	known := map[string][]string{}
	var nearest func(name string) []string
	nearest = func(name string) []string {
		if found, ok := known[name]; ok {
			return found
		}
		var found []string
		stack := d.Graph.Stack(name)
		before := slices.Concat(stack.Needs, stack.After)
		for _, channel := range d.moving(stack) {
			before = append(before, d.Graph.Channel(channel).After...)
		}
		for _, upstream := range before {
			if planned(upstream) {
				found = append(found, upstream)
			} else {
				found = append(found, nearest(upstream)...)
			}
		}
		known[name] = slices.Compact(slices.Sorted(slices.Values(found)))
		return known[name]
	}
	for _, name := range names {
		if !planned(name) {
			continue
		}
		for _, upstream := range nearest(name) {
			// A stack is destroyed after those that rest on it.
			if choices[upstream].Destroy {
				choices[upstream].After = append(choices[upstream].After, name)
			} else {
				choices[name].After = append(choices[name].After, upstream)
			}
		}
	}
}
