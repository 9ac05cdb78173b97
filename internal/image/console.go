package image

import (
	"net/url"
	"strings"

	"pipeline-gen/internal/record"
)

// ViewURL returns the AWS console's page for an AMI.
func ViewURL(member record.AMI) string {
	return consoleURL(member.Region) + "#ImageDetails:imageId=" + url.QueryEscape(member.ID)
}

// LaunchURL returns the AWS console's page that launches an instance of an AMI.
func LaunchURL(member record.AMI) string {
	return consoleURL(member.Region) + "#LaunchInstances:ami=" + url.QueryEscape(member.ID)
}

func consoleURL(region string) string {
	host := "console.aws.amazon.com"
	switch {
	case strings.HasPrefix(region, "us-gov-"):
		host = "console.amazonaws-us-gov.com"
	case strings.HasPrefix(region, "cn-"):
		host = "console.amazonaws.cn"
	}
	return "https://" + host + "/ec2/home?region=" + url.QueryEscape(region)
}
