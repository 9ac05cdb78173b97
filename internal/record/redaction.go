package record

import (
	"encoding/json"
	"slices"
	"strings"
)

// redacted is what the agent puts in place of a secret's value, wherever that occurs in meta-data.
const redacted = "[REDACTED]"

// escapeRedacted keeps a record that really holds that word from looking damaged.
var escapeRedacted = strings.NewReplacer(redacted, `\u005bREDACTED]`)

// prose names the fields that are only shown, and decide nothing.
var prose = []string{
	"reasons", "warnings", "destroys", "frozen", "basis", "everything", "proposer", "approver", "approvers",
	"compared", "because", "said", "url", "made_by",
}

// isDamaged reports whether a meta-data value is redacted anywhere but in its prose.
func isDamaged(value string) bool {
	if !strings.Contains(value, redacted) {
		return false
	}
	var parsed any
	// Replace the word before parsing. Afterwards, a redaction could not be told from the same word that encode had
	// escaped.
	return json.Unmarshal([]byte(strings.ReplaceAll(value, redacted, `\u0000`)), &parsed) != nil || holdsNUL(parsed)
}

func holdsNUL(value any) bool {
	switch value := value.(type) {
	case string:
		return strings.Contains(value, "\x00")
	case []any:
		return slices.ContainsFunc(value, holdsNUL)
	case map[string]any:
		for name, field := range value {
			if holdsNUL(name) || !slices.Contains(prose, name) && holdsNUL(field) {
				return true
			}
		}
	}
	return false
}
