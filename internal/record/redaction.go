package record

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
)

// redacted is what the agent puts in place of a secret's value, wherever that occurs in meta-data.
const redacted = "[REDACTED]"

// escapeRedacted keeps a record that really holds that word from looking damaged.
var escapeRedacted = strings.NewReplacer(redacted, `\u005bREDACTED]`)

// ErrRedacted is a record in which the agent has blanked something that matters.
var ErrRedacted = errors.New("it is damaged: the agent redacted a part of it, since that equals the value of a variable named like *_PASSWORD, *_TOKEN or *_SECRET. " +
	"Give that variable a value that is not in the name of any image or stack, or keep it from these agents")

// prose names the fields that are only shown, and decide nothing.
var prose = []string{"reasons", "warnings", "basis", "everything", "proposer", "approver", "url", "made_by"}

// isDamaged reports whether a meta-data value is redacted anywhere but in its prose.
func isDamaged(value string) bool {
	if !strings.Contains(value, redacted) {
		return false
	}
	var parsed any
	// The word is changed first, since one that was escaped reads the same once it is parsed.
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
