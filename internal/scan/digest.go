package scan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
)

// digestVersion is part of every digest. Changing it, or what is hashed, rebuilds every user's images.
const digestVersion = "pipeline-gen image 1"

// digest hashes what goes into an image. It leaves out env, steps and checks, which do not.
func (p *Project) digest(i *image) string {
	hash := sha256.New()
	// Lengths keep one field from passing for two.
	write := func(fields ...string) {
		for _, field := range fields {
			fmt.Fprintf(hash, "%d:%s", len(field), field)
		}
		fmt.Fprintln(hash)
	}
	write(digestVersion)
	write("template", i.Template)
	write("workdir", i.Workdir)
	for _, file := range i.code.Inputs.Files() {
		write("file", p.relative(file.Path), fmt.Sprintf("%o", file.Mode), file.ID.String())
	}
	if len(i.Settings.Vars) > 0 {
		// The values are JSON-like, so this cannot fail; maps come out sorted.
		vars, _ := json.Marshal(i.Settings.Vars)
		write("vars", string(vars))
	}
	for _, name := range i.Settings.VarFiles {
		write("var_file", name)
	}
	for _, command := range i.Settings.Setup {
		write("setup", command)
	}
	if parent := i.Settings.Parent; parent != nil {
		write("parent", parent.Variable)
	}
	return hex.EncodeToString(hash.Sum(nil))
}
