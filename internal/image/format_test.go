package image

import (
	"encoding/json"
	"testing"

	"pipeline-gen/internal/record"
)

// A change here rebuilds every user's images.
func TestFingerprintIsStable(t *testing.T) {
	expect(t, "no parent", fingerprintOf("digest", nil), "v1:0bf474896363505e5ea5e5d6ace8ebfb13a760a409b1fb467d428fc716f9f284")
	expect(t, "a parent, in any order", fingerprintOf("digest", []record.AMI{{ID: "ami-2"}, {ID: "ami-1"}}),
		"v1:149cf9e1083f911380af4470ecf1b68b978ede00937647c523c5da08a47a88d0")
}

// Users' AMIs carry these tags, and their scripts read this JSON.
func TestTagsAndArtifactAreStable(t *testing.T) {
	w := newWorld(t)
	w.regions = []string{east, west}
	w.built(Request{Name: "base"})
	set := w.publish(w.built(Request{Name: "app", Commit: "abc123", BuildURL: "https://buildkite.example/builds/7", Refresh: "7"})).Set
	_, err := w.Revoke(t.Context(), set.AMIs[0].ID)
	w.must(err)

	expect(t, "tags", w.cloud.Image(set.AMIs[0].ID).Tags, map[string]string{
		"pipeline-gen:project":      "ops",
		"pipeline-gen:image":        "app",
		"pipeline-gen:source":       "amazon-ebs.main",
		"pipeline-gen:fingerprint":  "v1:2314fc7bf37acfc8cbd308382fbcb378ca4403b134fd1e31f7ebb2ca61531f65",
		"pipeline-gen:commit":       "abc123",
		"pipeline-gen:build":        "https://buildkite.example/builds/7",
		"pipeline-gen:regions":      "us-east-1,us-west-2",
		"pipeline-gen:run":          "de2f65e6ae465fad9537",
		"pipeline-gen:ami":          "ami-00000003",
		"pipeline-gen:size":         "2",
		"pipeline-gen:parent-run":   "5ceba36644fa1f78fec5",
		"pipeline-gen:refresh":      "7",
		"pipeline-gen:published-at": "2026-01-02T03:06:05Z",
		"pipeline-gen:revoked":      "2026-01-02T03:06:05Z",
		"published":                 "true",
	})
	artifact, err := json.Marshal(set)
	w.must(err)
	expect(t, "artifact", string(artifact), `{"image":"app","fingerprint":"v1:2314fc7bf37acfc8cbd308382fbcb378ca4403b134fd1e31f7ebb2ca61531f65",`+
		`"commit":"abc123","build":"https://buildkite.example/builds/7","amis":[`+
		`{"id":"ami-00000003","region":"us-east-1","source":"amazon-ebs.main"},{"id":"ami-00000004","region":"us-west-2","source":"amazon-ebs.main"}],`+
		`"created":"2026-01-02T03:06:05Z","published_at":"2026-01-02T03:06:05Z","published":true,"revoked":false}`)
}
