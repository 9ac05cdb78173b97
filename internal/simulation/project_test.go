package simulation

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/notice"
)

const (
	projectName = "ops"
	homeRegion  = "us-east-1"
	otherRegion = "eu-west-1"
)

// project is what stays the same from commit to commit. Each item comes after those that it names.
type project struct {
	images      []imageSpec
	stacks      []stackSpec
	maxParallel int
	// inClear saves a random schedule the cost of sealing.
	inClear bool
	// reviewed comments on pull requests, and makes `approval: reviewed` the default.
	reviewed bool
}

type imageSpec struct {
	name, parent string
	twoRegions   bool
	// retryWhenPassed lets a person retry its build job after it passed.
	retryWhenPassed bool
}

type stackSpec struct {
	name string
	// image is looked up by its tag, or with byVariable handed over in image_vars.
	image      string
	byVariable bool
	// promotedAfter, when set, has it launch from a channel of its own name, which moves after those stacks.
	promotedAfter []string
	needs, after  []string
	// group is its approval group.
	group     string
	neverAsks bool
	// reads names the stacks whose output "major" it uses.
	reads []string

	upfront, onlyDestructiveAsks, manual bool
	// retryWhenPassed lets a person retry its plan job after it passed.
	retryWhenPassed bool
}

func (s stackSpec) channel() string {
	if s.promotedAfter == nil {
		return ""
	}
	return s.name
}

// tag is the one that says which AMI it should launch.
func (s stackSpec) tag() string {
	if s.channel() == "" {
		return publishedTag
	}
	return channelTag + s.name
}

func (i imageSpec) regions() []string {
	if i.twoRegions {
		return []string{homeRegion, otherRegion}
	}
	return []string{homeRegion}
}

func (p project) image(name string) imageSpec {
	return p.images[slices.IndexFunc(p.images, func(i imageSpec) bool { return i.name == name })]
}

func (p project) stack(name string) stackSpec {
	return p.stacks[slices.IndexFunc(p.stacks, func(s stackSpec) bool { return s.name == name })]
}

func (p project) names() (names []string) {
	for _, image := range p.images {
		names = append(names, image.name)
	}
	for _, stack := range p.stacks {
		names = append(names, stack.name)
	}
	return names
}

func randomProject(d dice) project {
	p := project{inClear: true, maxParallel: pick(d, []int{0, 0, 0, 1, 2})}
	for i, name := range []string{"base", "web"}[:pick(d, []int{0, 1, 1, 2, 2})] {
		image := imageSpec{name: name, twoRegions: d.chance(25), retryWhenPassed: d.chance(25)}
		if i > 0 && d.chance(75) {
			image.parent = "base"
		}
		p.images = append(p.images, image)
	}
	groups := pick(d, [][]string{{""}, {"all"}, {"", "a", "a", "b"}})
	for _, name := range []string{"network", "staging", "production", "tools"}[:pick(d, []int{1, 2, 2, 2, 3, 3, 4})] {
		stack := stackSpec{name: name, upfront: d.chance(20), onlyDestructiveAsks: d.chance(30), manual: d.chance(4)}
		if !stack.upfront {
			stack.group, stack.neverAsks = pick(d, groups), !stack.onlyDestructiveAsks && d.chance(15)
		}
		if len(p.images) > 0 && d.chance(60) {
			stack.image, stack.byVariable = pick(d, p.images).name, d.chance(50)
		}
		for _, earlier := range p.stacks {
			if stack.image != "" && earlier.image == stack.image && !earlier.manual && d.chance(60) {
				stack.promotedAfter = append(stack.promotedAfter, earlier.name)
			}
			switch d.IntN(7) {
			case 2, 3:
				stack.reads = append(stack.reads, earlier.name)
			case 0:
				stack.needs = append(stack.needs, earlier.name)
			case 1:
				stack.after = append(stack.after, earlier.name)
			}
		}
		p.stacks = append(p.stacks, stack)
	}
	return p
}

type object = map[string]any

// configFile is the project's .buildkite/pipeline-gen.yml.
func (p project) configFile() []byte {
	images, stacks := object{}, object{}
	for _, image := range p.images {
		settings := object{"template": "images/" + image.name}
		if image.parent != "" {
			settings["parent"] = object{"image": image.parent, "variable": "source_ami"}
		}
		if image.retryWhenPassed {
			settings["steps"] = object{"image": object{"retry": object{"manual": object{"permit_on_passed": true}}}}
		}
		channels := object{}
		for _, stack := range p.stacks {
			if stack.image == image.name && stack.channel() != "" {
				channels[stack.name], settings["channels"] = object{"after": stack.promotedAfter}, channels
			}
		}
		images[image.name] = settings
	}
	for _, stack := range p.stacks {
		settings := object{}
		set := func(when bool, key string, value any) {
			if when {
				settings[key], stacks[stack.name] = value, settings
			}
		}
		set(stack.byVariable, "image_vars", object{"ami": stack.image})
		set(stack.byVariable && stack.channel() != "", "image_vars", object{"ami": object{"image": stack.image, "channel": stack.name}})
		set(stack.needs != nil, "needs", stack.needs)
		set(stack.after != nil, "after", stack.after)
		set(stack.upfront, "apply_step", "upfront")
		set(p.reviewed, "approval", "reviewed")
		set(stack.onlyDestructiveAsks, "approval", "destructive")
		set(stack.neverAsks, "approval", "never")
		set(stack.group != "", "approval_group", stack.group)
		set(stack.manual, "manual", true)
		set(stack.retryWhenPassed, "steps", object{"plan": object{"retry": object{"manual": object{"permit_on_passed": true}}}})
	}
	file := object{"images": images, "stacks": stacks}
	if p.maxParallel > 0 {
		file["max_parallel"] = p.maxParallel
	}
	if p.reviewed {
		file["pull_requests"] = object{"comment": "addresses"}
	}
	if p.inClear {
		file["plan_encryption"] = "off"
	}
	return must(json.Marshal(file))
}

// graph is what a scan would find, less the images' digests.
func (p project) graph() *graph.Graph {
	g := &graph.Graph{Config: must(config.Parse(config.DefaultFile, p.configFile(), nil))}
	for _, image := range p.images {
		g.Images = append(g.Images, &graph.Image{
			Name: image.name, Template: "images/" + image.name, Sources: []string{"amazon-ebs." + image.name},
			Regions: image.regions(), Settings: g.Config.Image(image.name),
		})
	}
	for _, spec := range p.stacks {
		stack := &graph.Stack{Name: spec.name, Dir: spec.name, Settings: g.Config.Stack(spec.name), Needs: slices.Concat(spec.needs, spec.reads), DeclaredNeeds: spec.needs, After: spec.after}
		stack.Reads = []graph.Read{{Stacks: spec.reads, Outputs: []string{"major"}}}
		if stack.LooksUp = spec.image != "" && !spec.byVariable; spec.channel() != "" {
			image := g.Images[slices.IndexFunc(g.Images, func(i *graph.Image) bool { return i.Name == spec.image })]
			image.Channels = append(image.Channels, graph.Channel{Name: spec.name, After: spec.promotedAfter})
			stack.Channels = []string{config.ChannelName(spec.image, spec.name)}
		} else if spec.image != "" {
			stack.Launches = []string{spec.image}
		}
		if spec.manual {
			stack.ValidateOnly = notice.Manual.With()
		}
		g.Stacks = append(g.Stacks, stack)
	}
	slices.SortFunc(g.Images, func(a, b *graph.Image) int { return strings.Compare(a.Name, b.Name) })
	slices.SortFunc(g.Stacks, func(a, b *graph.Stack) int { return strings.Compare(a.Name, b.Name) })
	return g
}

// dice is a schedule's only source of chance.
type dice struct{ *rand.Rand }

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

func pick[T any](d dice, from []T) T { return from[d.IntN(len(from))] }

// must is for what only a mistake in the simulation itself can fail.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(fmt.Errorf("the simulation is at fault: %w", err))
	}
}
