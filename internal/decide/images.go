package decide

import (
	"pipeline-gen/internal/config"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/request"
)

func (d *decider) decideImages() {
	if d.Kind == record.Drift {
		return
	}
	parentOf := func(name string) []string {
		if parent := d.Graph.Image(name).ParentName(); parent != "" {
			return []string{parent}
		}
		return nil
	}
	for _, name := range inOrder(d.Graph.ImageNames(), parentOf) {
		d.decision.Images = append(d.decision.Images, d.decideImage(d.Graph.Image(name)))
	}
}

func (d *decider) decideImage(image *graph.Image) record.Image {
	item := record.ImageItem(image.Name)
	var parent record.Image
	if image.ParentName() != "" {
		parent = *d.decision.Image(image.ParentName())
	}
	choice := record.Image{Name: image.Name, Parent: parent.Name, Inputs: chain(image.Digest, parent.Inputs)}
	choice.Known = d.Deploys.Base.Had(image.Name, choice.Inputs)
	choice.Refresh = d.refreshOf(image.Name)
	if parent.Action != record.Leave {
		d.follow(item, notice.BuiltFrom, parent.Name)
	}
	if base := d.Deploys.Base; d.Kind == record.Deploy && base != nil && !d.selected(item) {
		// Files alone do not show a new pipeline-gen that finds more inputs.
		if before := base.Decision.Image(image.Name); before == nil || before.Inputs != choice.Inputs {
			d.add(item, notice.InputsDiffer, base.Build.Number)
		}
	}
	if !d.selected(item) {
		return choice
	}

	choice.Action, choice.Reasons = record.Build, d.reasons[item]
	if had := d.Original.Had(image.Name, choice.Inputs); had != nil {
		choice.Known, choice.Restore = had, true
	}
	if d.Kind == record.Preview {
		d.limitPreview(&choice, image, parent)
	}
	return choice
}

// limitPreview spares a preview the Packer runs that are unsafe or already done.
func (d *decider) limitPreview(choice *record.Image, image *graph.Image, parent record.Image) {
	if why := validateOnly(image, parent); !why.IsZero() {
		choice.Action = record.Validate
		choice.Reasons = append([]notice.Reason{notice.OnlyValidated.With(why)}, choice.Reasons...)
		return
	}
	had := d.LastPreview.Had(image.Name, choice.Inputs)
	if had != nil && choice.Refresh == "" && !parent.HasStep() && d.Everything.IsZero() {
		choice.Action, choice.Known, choice.Restore = record.Reuse, had, false
	}
}

func validateOnly(image *graph.Image, parent record.Image) (none notice.Reason) {
	switch {
	case parent.Action == record.Validate:
		return notice.ParentNotBuilt.With(parent.Name)
	case image.Replaces != "":
		return notice.WouldDeregister.With(image.Replaces)
	case image.Settings.Preview == config.PreviewValidate:
		return notice.PreviewValidates.With()
	case image.Settings.Preview != config.PreviewBuild && len(image.UnsafeLookups) > 0:
		lookup := image.UnsafeLookups[0]
		return notice.LookupIsUnsafe.With(lookup.File, lookup.Line)
	}
	return none
}

// refreshOf returns the id of the build whose refresh of an image is due, and selects the image for it.
// A deploy build supersedes older ones, so it must take over the refreshes that they have not finished.
// It leaves one that was canceled or that Packer failed, which would otherwise hold up every push.
func (d *decider) refreshOf(name string) string {
	item := record.ImageItem(name)
	if !d.allows(item) {
		return ""
	}
	if d.Requests.Refresh.Has(name) {
		d.add(item, notice.RefreshAsked, request.RefreshVariable)
		return d.BuildID
	}
	if why := d.Stale[name]; !why.IsZero() {
		d.reasons[item] = append(d.reasons[item], why)
		return d.BuildID
	}
	if d.Kind != record.Deploy {
		return ""
	}
	for _, build := range d.Deploys.Since {
		if build.Only != nil && build.Only.OnImage(name).Refresh == "" {
			continue
		}
		if !bool(build.RebuiltFrom) && !build.IsCanceled() && request.ParseNames(build.Env[request.RefreshVariable]).Has(name) {
			d.add(item, notice.RefreshAskedEarlier, build.Number)
			return build.ID
		}
	}
	base := d.Deploys.Base
	if base == nil || base.Canceled || base.Settled[item] {
		return ""
	}
	before, built := base.Decision.Image(name), base.Built[name]
	if before == nil || before.Refresh == "" || before.Restore || built != nil && built.Failed {
		return ""
	}
	d.add(item, notice.RefreshUnfinished, base.Build.Number)
	return before.Refresh
}
