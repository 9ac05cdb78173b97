package packer

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"pipeline-gen/internal/config"
)

// varFlags returns the flags that set a template's variables. It saves template.Vars in dir.
func varFlags(template Template, dir string) (flags []string, err error) {
	for _, file := range template.VarFiles {
		flags = append(flags, "-var-file="+file)
	}
	if len(template.Vars) > 0 {
		content, err := encodeVars(template.Vars, template.LegacyJSON)
		if err != nil {
			return nil, err
		}
		file := filepath.Join(dir, "pipeline-gen.pkrvars.json")
		if err := os.WriteFile(file, content, 0o600); err != nil {
			return nil, err
		}
		flags = append(flags, "-var-file="+file)
	}
	// Unlike a file, -var fails on a variable that the template does not declare.
	for _, name := range slices.Sorted(maps.Keys(template.Required)) {
		flags = append(flags, "-var", name+"="+template.Required[name])
	}
	return flags, nil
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
