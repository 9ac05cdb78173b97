package history

import (
	"fmt"

	"pipeline-gen/internal/record"
)

// Past is an earlier build that left a decision, with what became of it.
type Past struct {
	Build    record.BuildRef
	Canceled bool
	Decision *record.Decision
	// Built holds the record of each image job that ended.
	Built   map[string]*record.Built
	Settled map[record.Item]bool
}

// ReadImages reads a build's decision and image records. It returns nil when there is no decision.
func ReadImages(records record.Reader, build record.BuildRef) (*Past, error) {
	decision, err := records.Decision()
	if decision == nil {
		return nil, inBuild(build.Number, err)
	}
	past := &Past{Build: build, Decision: decision, Built: map[string]*record.Built{}, Settled: map[record.Item]bool{}}
	for _, image := range decision.Images {
		if image.Action != record.Build {
			continue
		}
		if past.Built[image.Name], err = records.Built(image.Name); err != nil {
			return nil, inBuild(build.Number, err)
		}
	}
	return past, nil
}

func (p *Past) readClaims(records record.Reader) error {
	var items []record.Item
	for _, image := range p.Decision.Images {
		items = append(items, record.ImageItem(image.Name))
	}
	for _, stack := range p.Decision.Stacks {
		items = append(items, record.StackItem(stack.Name))
	}
	for _, item := range items {
		claim, err := records.Claim(item)
		if err != nil {
			return inBuild(p.Build.Number, err)
		}
		p.Settled[item] = claim.IsSettled()
	}
	return nil
}

func inBuild(number int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("build %d: %w", number, err)
}

// Had returns the set that the build had for an image of these inputs, or nil.
func (p *Past) Had(name, inputs string) *record.Built {
	if p == nil {
		return nil
	}
	image := p.Decision.Image(name)
	if image == nil || image.Inputs != inputs {
		return nil
	}
	if built := p.Built[name]; built != nil && !built.Failed {
		return built
	}
	// A job that never ended might have chosen any set, unless it was told which.
	if image.Action == record.Build && !image.Restore {
		return nil
	}
	return image.Known
}
