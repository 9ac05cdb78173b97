package packer

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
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
		return json.Marshal(keepSpelling(vars))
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

// keepSpelling quotes the numbers that HCL would respell, so that version 1.10
// does not reach a string variable as "1.1". A number variable converts them back.
func keepSpelling(value any) any {
	switch value := value.(type) {
	case map[string]any:
		result := make(map[string]any, len(value))
		for key, item := range value {
			result[key] = keepSpelling(item)
		}
		return result
	case []any:
		result := make([]any, len(value))
		for i, item := range value {
			result[i] = keepSpelling(item)
		}
		return result
	case json.Number:
		text := value.String()
		if strings.ContainsAny(text, "eE") || strings.Contains(text, ".") && strings.HasSuffix(text, "0") {
			return text
		}
	}
	return value
}
