package config

import (
	"encoding/json"
	"strings"
)

// KeepSpelling quotes the numbers that HCL would respell, so that version 1.10
// does not reach a string variable as "1.1". A number variable converts them back.
func KeepSpelling(value any) any {
	switch value := value.(type) {
	case map[string]any:
		result := make(map[string]any, len(value))
		for key, item := range value {
			result[key] = KeepSpelling(item)
		}
		return result
	case []any:
		result := make([]any, len(value))
		for i, item := range value {
			result[i] = KeepSpelling(item)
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
