package packer

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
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

// writeVars saves template.Vars in a temporary file, and returns "" when there are none.
func writeVars(template Template) (string, error) {
	if len(template.Vars) == 0 {
		return "", nil
	}
	content, err := encodeVars(template.Vars, template.LegacyJSON)
	if err != nil {
		return "", err
	}
	file, err := os.CreateTemp("", "pipeline-gen-*.pkrvars.json")
	if err != nil {
		return "", err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}

func encodeVars(vars map[string]any, legacy bool) ([]byte, error) {
	if !legacy {
		return json.Marshal(config.KeepSpelling(vars))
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
