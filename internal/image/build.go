package image

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/packer"
	"pipeline-gen/internal/record"
)

// placeholderAMI stands for the parent while a template is only validated.
const placeholderAMI = "ami-00000000000000000"

// Outcome is the set that Build arrived at.
type Outcome struct {
	Set Set
	// Built is true when Packer ran.
	Built bool
	// Why says why it was built or reused, as "it is the published image".
	Why string
	// Notes are warnings for the caller to show.
	Notes []string
}

// Build returns a usable set of the present inputs, and runs Packer only when there is none to reuse.
func (s *Service) Build(ctx context.Context, req Request) (Outcome, error) {
	t, err := s.resolve(ctx, req)
	if err != nil {
		return Outcome{}, err
	}
	found, why, err := s.reusable(ctx, t)
	if err != nil {
		return Outcome{}, err
	}
	if found != nil {
		return Outcome{Set: found.Set, Why: why}, nil
	}
	s.logf("Building image %s: %s", t.Name, why)
	set, notes, err := s.build(ctx, t)
	if err != nil {
		return Outcome{}, fmt.Errorf("image %s: %w", t.Name, err)
	}
	return Outcome{Set: set, Built: true, Why: why, Notes: notes}, nil
}

// Validate runs the named image's setup and lint commands and `packer validate`. It does not call AWS.
func (s *Service) Validate(ctx context.Context, name string) error {
	image, err := s.image(name)
	if err != nil {
		return err
	}
	if err = s.prepare(ctx, image); err == nil {
		err = s.Packer.Validate(ctx, s.template(image, placeholderAMI))
	}
	if err != nil {
		return fmt.Errorf("image %s: %w", name, err)
	}
	return nil
}

func (s *Service) build(ctx context.Context, t target) (Set, []string, error) {
	parentID, err := s.parentAMI(ctx, t)
	if err != nil {
		return Set{}, nil, err
	}
	if err := s.prepare(ctx, t.image); err != nil {
		return Set{}, nil, err
	}
	amis, buildErr := s.Packer.Build(ctx, s.template(t.image, parentID))
	amis = withSources(amis, t.image.Sources)
	if len(amis) == 0 && buildErr == nil {
		buildErr = errors.New("the Packer run succeeded but made no AMI. Check the template for skip_create_ami")
	}
	notes, err := s.claim(ctx, t, amis)
	if err = errors.Join(buildErr, err); err != nil {
		return Set{}, nil, leftBehind(err, amis)
	}
	made, more, err := s.accept(ctx, t, amis)
	if err != nil {
		return Set{}, nil, leftBehind(err, amis)
	}
	return made, append(notes, more...), nil
}

func leftBehind(err error, amis []record.AMI) error {
	if len(amis) == 0 {
		return err
	}
	return fmt.Errorf("%w\nThe run left %s", err, spell(amis))
}

// parentAMI returns the id to build from, or "" for an image that has no parent.
func (s *Service) parentAMI(ctx context.Context, t target) (string, error) {
	parent := t.image.Settings.Parent
	if parent == nil {
		return "", nil
	}
	if _, _, err := s.usableRun(ctx, parent.Image, t.Parent); err != nil {
		return "", err
	}
	region := s.DefaultRegion(ctx)
	if len(t.image.Regions) == 1 {
		region = t.image.Regions[0]
	}
	picked, err := Pick(t.Parent, parent.ImageRef, region)
	if err != nil {
		return "", fmt.Errorf("choosing its parent: %w", err)
	}
	return picked.ID, nil
}

func (s *Service) prepare(ctx context.Context, image *graph.Image) error {
	if err := s.runCommands(ctx, "setup", image.Settings.Setup, image, nil); err != nil {
		return err
	}
	return s.runCommands(ctx, "lint", image.Settings.Checks.Lint, image, nil)
}

func (s *Service) verify(ctx context.Context, image *graph.Image, amis []record.AMI) error {
	return s.runCommands(ctx, "verify", image.Settings.Checks.Verify, image, map[string]string{
		"PIPELINE_GEN_AMI_ID":  amis[0].ID,
		"PIPELINE_GEN_AMI_IDS": spell(amis),
	})
}

func (s *Service) runCommands(ctx context.Context, purpose string, commands []string, image *graph.Image, extra map[string]string) error {
	if len(commands) == 0 {
		return nil
	}
	env := map[string]string{}
	maps.Copy(env, image.Settings.Env)
	maps.Copy(env, extra)
	env["PIPELINE_GEN_IMAGE"], env["PIPELINE_GEN_ROOT"] = image.Name, s.Root
	return s.Shell.Run(ctx, purpose, commands, s.Root, env)
}

func (s *Service) template(image *graph.Image, parentID string) packer.Template {
	template := packer.Template{
		Path:       filepath.Join(s.Root, image.Template),
		Workdir:    filepath.Join(s.Root, image.Workdir),
		LegacyJSON: image.LegacyJSON,
		Vars:       image.Settings.Vars,
		Env:        image.Settings.Env,
	}
	for _, file := range image.Settings.VarFiles {
		template.VarFiles = append(template.VarFiles, filepath.Join(s.Root, file))
	}
	if parent := image.Settings.Parent; parent != nil {
		template.Required = map[string]string{parent.Variable: parentID}
	}
	return template
}

// withSources sorts amis, and turns Packer's names for their builds into the template's sources.
func withSources(amis []record.AMI, sources []string) []record.AMI {
	amis = slices.Clone(amis)
	for i, member := range amis {
		parts := strings.Split(member.Source, ".")
		amis[i].Source = strings.Join(parts[max(0, len(parts)-2):], ".")
		for _, source := range sources {
			// A named build block comes first in Packer's name, and a legacy builder's name has no type.
			if strings.HasSuffix(member.Source, "."+source) || namesSource(member.Source, source) {
				amis[i].Source = source
			}
		}
	}
	slices.SortFunc(amis, compareAMIs)
	return amis
}
