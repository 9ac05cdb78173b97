package decide

import (
	"fmt"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/record"
)

func (d *decider) decideImages() {
	if d.Kind == record.Drift {
		return
	}
	var names []string
	for _, image := range d.Graph.Images {
		names = append(names, image.Name)
	}
	parentOf := func(name string) []string {
		if parent := d.Graph.Image(name).ParentName(); parent != "" {
			return []string{parent}
		}
		return nil
	}
	for _, name := range inOrder(names, parentOf) {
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
		d.follow(item, "is built from image %s", parent.Name)
	}
	if base := d.Deploys.Base; d.Kind == record.Deploy && base != nil && !d.selected(item) {
		// Files alone do not show a new pipeline-gen that finds more inputs.
		if before := base.Decision.Image(image.Name); before == nil || before.Inputs != choice.Inputs {
			d.add(item, "its inputs differ from those of build %d", base.Build.Number)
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
	if why := validateOnly(image, parent); why != "" {
		choice.Action = record.Validate
		choice.Reasons = append([]string{"only validated: " + why}, choice.Reasons...)
		return
	}
	had := d.LastPreview.Had(image.Name, choice.Inputs)
	if had != nil && choice.Refresh == "" && !parent.HasStep() && d.Everything == "" {
		choice.Action, choice.Known, choice.Restore = record.Reuse, had, false
	}
}

func validateOnly(image *graph.Image, parent record.Image) string {
	switch {
	case parent.Action == record.Validate:
		return fmt.Sprintf("its parent %s is not built", parent.Name)
	case image.Replaces != "":
		return fmt.Sprintf("`force_deregister` at %s would delete the published AMI, which has the same name", image.Replaces)
	case image.Settings.Preview == config.PreviewValidate:
		return "its settings say `preview: validate`"
	case image.Settings.Preview != config.PreviewBuild && len(image.UnsafeLookups) > 0:
		lookup := image.UnsafeLookups[0]
		return fmt.Sprintf("the lookup at %s:%d does not filter on the tag `published`, so it would launch a preview's AMI", lookup.File, lookup.Line)
	}
	return ""
}

// refreshOf returns the id of the build whose refresh of an image is due, and selects the image for it.
// A deploy build supersedes older ones, so it must take over the refreshes that they have not finished.
// It leaves one that was canceled or that Packer failed, which would otherwise hold up every push.
func (d *decider) refreshOf(name string) string {
	item := record.ImageItem(name)
	if d.Requests.Refresh.Has(name) {
		d.add(item, "%s asks for a refresh", RefreshVariable)
		return d.BuildID
	}
	if d.Kind != record.Deploy {
		return ""
	}
	for _, build := range d.Deploys.Since {
		if !bool(build.RebuiltFrom) && !build.IsCanceled() && parseNames(build.Env[RefreshVariable]).Has(name) {
			d.add(item, "build %d asked for a refresh", build.Number)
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
	d.add(item, "build %d has not finished a refresh", base.Build.Number)
	return before.Refresh
}
