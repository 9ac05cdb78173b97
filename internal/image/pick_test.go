package image

import (
	"fmt"
	"testing"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/record"
)

func TestPick(t *testing.T) {
	all := []record.AMI{
		{ID: "ami-1", Region: east, Source: "amazon-ebs.arm"}, {ID: "ami-2", Region: west, Source: "amazon-ebs.arm"},
		{ID: "ami-3", Region: east, Source: "amazon-ebs.x86"}, {ID: "ami-4", Region: west, Source: "amazon-ebs.x86"},
	}
	for _, test := range []struct {
		amis                                []record.AMI
		region, source, defaultRegion, want string
	}{
		{all[:1], "", "", west, "ami-1"},
		{all[:2], "", "", west, "ami-2"},
		{all[:2], east, "", west, "ami-1"},
		{all, "", "x86", east, "ami-3"},
		{all, west, "amazon-ebs.x86", east, "ami-4"},
		{all[:2], "", "", "eu-west-1", "Add `region` beside `image: web`"},
		{all, "", "", east, "Add `source` beside `image: web` to choose one of: amazon-ebs.arm in us-east-1, amazon-ebs.x86 in us-east-1"},
		{all, "", "", "", "Add `region` and `source`"},
		{all[:1], west, "", east, "It has: amazon-ebs.arm in us-east-1"},
		{all, "", "86", east, "no AMI of that `source` and `region`"},
		{[]record.AMI{all[0], all[0]}, "", "", east, "its own `name`"},
		{nil, "", "", east, "pipeline-gen image build web"},
	} {
		picked, err := Pick(test.amis, config.ImageRef{Image: "web", Region: test.region, Source: test.source}, test.defaultRegion)
		expectText(t, fmt.Sprint(picked.ID, err), test.want)
	}
}

func TestConsoleLinks(t *testing.T) {
	expect(t, "view", ViewURL(record.AMI{ID: "ami-1", Region: east}),
		"https://console.aws.amazon.com/ec2/home?region=us-east-1#ImageDetails:imageId=ami-1")
	expect(t, "launch", LaunchURL(record.AMI{ID: "ami-1", Region: "us-gov-west-1"}),
		"https://console.amazonaws-us-gov.com/ec2/home?region=us-gov-west-1#LaunchInstances:ami=ami-1")
}
