package scan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// digestVersion is part of every digest. Changing it, or what is hashed, rebuilds every user's images.
const digestVersion = "pipeline-gen image 1"

// eachHashed visits everything that an image's digest covers: a kind, then its values. Steps, checks and
// unread env entries are left out, because they do not change the image. Visit a new kind only for the
// images that use it, so that other images keep their fingerprints.
func (p *Project) eachHashed(i *image, visit func(fields ...string)) {
	visit("template", i.Template)
	visit("workdir", i.Workdir)
	for _, file := range i.code.Inputs.Files() {
		visit("file", p.relative(file.Path), fmt.Sprintf("%o", file.Mode), file.ID.String())
	}
	if len(i.Settings.Vars) > 0 {
		// The values are JSON-like, so this cannot fail; maps come out sorted.
		vars, _ := json.Marshal(i.Settings.Vars)
		visit("vars", string(vars))
	}
	for _, name := range i.Settings.VarFiles {
		visit("var_file", name)
	}
	for _, pattern := range i.Settings.Only {
		visit("only", pattern)
	}
	for _, command := range i.Settings.Setup {
		visit("setup", command)
	}
	if parent := i.Settings.Parent; parent != nil {
		visit("parent", parent.Variable)
		if parent.Source != "" {
			visit("parent_source", parent.Source)
		}
		if parent.Region != "" {
			visit("parent_region", parent.Region)
		}
	}
	for _, name := range i.code.EnvRead {
		visit("env", name, i.Settings.Env[name])
	}
}

func (p *Project) digest(i *image) string {
	hash := sha256.New()
	// Each field is prefixed with its length, so that ("ab", "c") and ("a", "bc") hash differently.
	write := func(fields ...string) {
		for _, field := range fields {
			fmt.Fprintf(hash, "%d:%s", len(field), field)
		}
		fmt.Fprintln(hash)
	}
	write(digestVersion)
	p.eachHashed(i, write)
	return hex.EncodeToString(hash.Sum(nil))
}

// describeHashed names variables without their values, which may be secret.
func (p *Project) describeHashed(i *image) (lines []string) {
	p.eachHashed(i, func(fields ...string) {
		switch fields[0] {
		case "file":
			fields = []string{"file", fields[1], fmt.Sprintf("(mode %s, content %.12s)", fields[2], fields[3])}
		case "vars":
			fields = []string{"vars", strings.Join(slices.Sorted(maps.Keys(i.Settings.Vars)), ", ")}
		case "env":
			fields = fields[:2]
		case "parent":
			fields = []string{"parent", "the AMI ids of image " + i.ParentName() + ", handed over in", fields[1]}
		}
		lines = append(lines, strings.Join(fields, " "))
	})
	return lines
}
