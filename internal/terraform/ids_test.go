package terraform

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"pipeline-gen/internal/testkit"
)

func TestOnlyIDsThatNameOneObjectIdentifyAState(t *testing.T) {
	state, err := ParseState([]byte(`{"resources": [
		{"mode": "managed", "type": "aws_vpc", "instances": [{"attributes": {"id": "vpc-0a1b2c3d4e"}}]},
		{"mode": "managed", "type": "aws_iam_role", "instances": [{"attributes": {"id": "app", "arn": "arn:aws:iam::1:role/app"}}]},
		{"mode": "managed", "type": "helm_release", "instances": [{"attributes": {"id": "nginx"}}, {"attributes": {"id": 7, "arn": null}}, {}]},
		{"mode": "managed", "type": "local_file", "instances": [{"attributes": {"id": "0a1b2c3d4e", "filename": "./out"}}]},
		{"mode": "data", "type": "aws_vpc", "instances": [{"attributes": {"id": "vpc-ffffffffff"}}]}]}`))
	testkit.Must(t, err)
	if diff := cmp.Diff([]string{"aws_iam_role arn:aws:iam::1:role/app", "aws_vpc vpc-0a1b2c3d4e"}, state.IDs); diff != "" || state.Resources != 6 || state.ResourceDigest == "" {
		t.Errorf("got %+v:\n%s", state.State, diff)
	}
}
