package conventions

import (
	"path"
	"slices"
	"strings"

	"pipeline-gen/internal/scan"
	"pipeline-gen/internal/scan/files"
)

// proposeImages gives each template the var files that it needs, and an image for each variant.
func (s *survey) proposeImages() {
	for _, image := range s.Inventory.Images {
		if len(image.Settings.VarFiles) > 0 || image.Settings.Template != "" {
			continue
		}
		dir, needed := image.Template, slices.Concat(image.Unset, image.Blank)
		if s.exists(dir) {
			dir = path.Dir(dir)
		}
		isNamed := func(name string) bool { return strings.Contains(name, ".pkrvars.") }
		names := where(s.near(dir, "packer", isPackerData), func(name string) bool {
			isAuto := files.IsAutoPackerVariables(name) && path.Dir(name) == image.Template
			// A JSON template takes only JSON files.
			return (strings.HasSuffix(name, ".json") || !image.LegacyJSON) && !isAuto && (isNamed(name) || len(needed) > 0)
		})
		all := s.seenFrom(dir, names, func(file valueFile) bool {
			share := file.declaredShare(image.Variables)
			return file.sets["builders"] == "" && (share == 1 && isNamed(file.path) && file.distance == 0 || share >= 0.5 && file.setsAny(needed))
		})
		all = asLayers(s.withoutOtherImages(image, all))
		near := nearest(all)
		p := plan{dir: dir}
		for _, variant := range environments(near) {
			// A file that leaves a required variable unset is no variant, where others do not.
			if chosen := choose(near, all, variant, needed); len(unset(image.Unset, chosen)) == 0 || len(unset(image.Unset, all)) > 0 {
				p.envs = append(p.envs, environment{name: strings.Join(variant, "-"), varFiles: spell(chosen, variant)})
			}
		}
		if len(p.envs) == 0 {
			p.envs = []environment{{varFiles: spell(choose(near, all, nil, needed), nil)}}
		}
		if len(needed) == 0 {
			p.comment = "A guess: the template also builds without a var file."
		}
		s.addImage(image, p)
	}
}

func isPackerData(name string) bool {
	return (strings.HasSuffix(name, ".json") || strings.HasSuffix(name, ".hcl")) && !files.IsPackerCode(name) && !strings.Contains(name, ".tfvars")
}

// withoutOtherImages deals with templates that share a directory: a file that is named after one is that one's alone.
func (s *survey) withoutOtherImages(image scan.InventoryImage, found []valueFile) (own []valueFile) {
	for _, file := range found {
		isOthers := slices.ContainsFunc(s.Inventory.Images, func(other scan.InventoryImage) bool {
			return other.Name != image.Name && slices.Contains(file.parts, path.Base(other.Name))
		})
		if slices.Equal(file.parts, []string{path.Base(image.Name)}) {
			file.parts, file.pattern = nil, file.path
		}
		if !isOthers {
			own = append(own, file)
		}
	}
	return own
}

func (s *survey) addImage(image scan.InventoryImage, p plan) {
	add := func(p plan, key string) {
		entry := s.entry(p, key, "", placeDir(p.dir))
		if key != image.Name {
			entry.Fields = slices.Insert(entry.Fields, 0, Field{Key: "template", Value: image.Template})
		}
		if len(entry.Fields) > 0 {
			s.Proposal.Images = append(s.Proposal.Images, entry)
		}
	}
	switch {
	case len(p.envs) == 1:
		add(p.only(p.envs[0]), image.Name)
	case p.isUniform():
		add(p, plainName(image.Name)+"-{env}")
	default:
		for _, env := range p.envs {
			add(p.only(env), plainName(image.Name+"-"+env.name))
		}
	}
}
