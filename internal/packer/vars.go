package packer

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"pipeline-gen/internal/config"
)

func varFlags(template Template, varFile string) []string {
	var flags []string
	for _, file := range template.VarFiles {
		flags = append(flags, "-var-file="+file)
	}
	if varFile != "" {
		flags = append(flags, "-var-file="+varFile)
	}
	// Unlike a file, -var fails on a variable that the template does not declare.
	for _, name := range slices.Sorted(maps.Keys(template.Required)) {
		flags = append(flags, "-var", name+"="+template.Required[name])
	}
	return flags
}

// writeVars saves template.Vars in dir, and returns "" when there are none.
func writeVars(template Template, dir string) (string, error) {
	if len(template.Vars) == 0 {
		return "", nil
	}
	content, err := encodeVars(template.Vars, template.LegacyJSON)
	if err != nil {
		return "", err
	}
	file := filepath.Join(dir, "pipeline-gen.pkrvars.json")
	return file, os.WriteFile(file, content, 0o600)
}

func encodeVars(vars map[string]any, legacy bool) ([]byte, error) {
	if !legacy {
		// An error quotes whole lines, so each variable gets its own.
		return json.MarshalIndent(config.KeepSpelling(vars), "", "  ")
	}
	texts := make(map[string]string, len(vars))
	for name, value := range vars {
		text, isText := value.(string)
		if !isText && value != nil {
			encoded, err := json.Marshal(value)
			if err != nil {
				return nil, err
			}
			text = string(encoded)
		}
		texts[name] = text
	}
	return json.Marshal(texts)
}
