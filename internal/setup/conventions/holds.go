package conventions

import (
	"maps"
	"slices"
	"strings"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/scan"
	"pipeline-gen/internal/setup/calls"
)

// hold has the images of an item's template ask before they are built. It does nothing for a stack, which asks anyway.
func (s *survey) hold(item, why string) {
	for _, image := range s.Inventory.Images {
		if item == "image "+image.Name && s.holds[image.Template] == "" {
			s.holds[image.Template] = why
		}
	}
}

// holdRelease is for an image that other accounts get, and that the team builds only on purpose. Every merge would now release one.
func (s *survey) holdRelease(image scan.InventoryImage, variants []variant) {
	at := slices.IndexFunc(variants, func(v variant) bool { return v.call.Trigger == calls.OnPurpose })
	if at >= 0 && image.MayShare && !slices.ContainsFunc(variants, func(v variant) bool { return v.call.Trigger == calls.Automatic }) {
		s.hold("image "+image.Name, s.place(variants[at].call.Place)+" builds it only for a tag, a release or a person, and it may be shared with other accounts")
	}
}

// HoldImages proposes `approval: always` where a build could publish what the team would not. inventory is that under the proposal so far.
func (p *Proposal) HoldImages(inventory scan.Inventory) {
	held := losses{}
	for _, image := range inventory.Images {
		// One that is a release of its own asks already.
		if why := p.holds[image.Template]; why != "" && image.Settings.Approval == "" && image.Releases().IsZero() {
			setOn(&p.Images, image.Name, Field{Key: "approval", Value: string(config.ApprovalAlways), Comment: "It asks, since " + why + ". Remove this once every build may publish it."})
			held.add(why, "image "+image.Name)
		}
	}
	p.Held = byItems(held)
}

// askToFillIn marks the variables that the team's calls always pass, and that no agent can set. A job stops at the mark.
func askToFillIn(entries *[]*Entry, name string, passed []storedValue) {
	if len(passed) == 0 {
		return
	}
	vars := map[string]string{}
	var variables []string
	for _, value := range passed {
		vars[value.variable], variables = config.FillIn, append(variables, value.variable)
	}
	for _, entry := range where(*entries, func(entry *Entry) bool { return entry.Key == name && !entry.Off }) {
		for _, field := range entry.Fields {
			if known, is := field.Value.(map[string]string); is && field.Key == "vars" && !field.Off {
				maps.Copy(vars, known)
			}
		}
	}
	slices.Sort(variables)
	setOn(entries, name, Field{Key: "vars", Value: vars,
		Comment: passed[0].place + " passes " + strings.Join(slices.Compact(variables), ", ") + ", which git does not have. A job stops at " + config.FillIn + ".\nFor a secret, have the code take it from the agent, and remove it here."})
}
