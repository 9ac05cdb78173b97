package terraform

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"
)

// instance is one resource instance in a state file.
type instance struct {
	Attributes struct {
		ID, ARN, Filename any
		Input             json.RawMessage
	}
	Sensitive json.RawMessage `json:"sensitive_attributes"`
}

// generated matches an id that a service or a provider made up. A chosen name, such as "app", may stand for different
// objects in two accounts.
var generated = regexp.MustCompile(`[0-9a-fA-F]{8}`)

// objectIDs returns a name for each instance that can be told from every other object in the world.
func objectIDs(resourceType string, instances []instance) (ids []string) {
	for _, instance := range instances {
		arn, _ := instance.Attributes.ARN.(string)
		id, _ := instance.Attributes.ID.(string)
		switch file, _ := instance.Attributes.Filename.(string); {
		case arn != "":
			ids = append(ids, resourceType+" "+arn)
		case filepath.IsAbs(file):
			ids = append(ids, resourceType+" "+file)
		// A file's id is the checksum of its content, which another stack's file may share.
		case file == "" && generated.MatchString(id):
			ids = append(ids, resourceType+" "+id)
		}
	}
	return ids
}

// digestOf is kept short, so that it cannot confirm a guess at an id.
func digestOf(ids []string) string {
	if len(ids) == 0 {
		return ""
	}
	sum := sha256.Sum256([]byte(strings.Join(ids, "\n")))
	return hex.EncodeToString(sum[:4])
}
