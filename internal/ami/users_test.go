package ami_test

import (
	"fmt"
	"net/url"
	"testing"

	"pipeline-gen/internal/testkit"
)

// fleet answers each listing in two pages, the first of them empty.
func fleet(action string, form url.Values) string {
	if action == "DescribeLaunchTemplateVersions" {
		version := form.Get("LaunchTemplateVersion.1")
		if version == "6" {
			return "!InvalidLaunchTemplateId.VersionNotFound"
		}
		return fmt.Sprintf("<launchTemplateVersionSet><item><launchTemplateData><imageId>ami-v%s</imageId></launchTemplateData></item></launchTemplateVersionSet>", version)
	}
	if !form.Has("NextToken") {
		return "<nextToken>2</nextToken><NextToken>2</NextToken>"
	}
	return map[string]string{
		"DescribeAutoScalingGroups": `<AutoScalingGroups>
			<member><AutoScalingGroupName>old</AutoScalingGroupName><LaunchConfigurationName>used</LaunchConfigurationName></member>
			<member><LaunchTemplate><LaunchTemplateId>lt-1</LaunchTemplateId><Version>3</Version></LaunchTemplate></member>
			<member><LaunchTemplate><LaunchTemplateId>lt-1</LaunchTemplateId><Version>6</Version></LaunchTemplate></member>
			<member><LaunchTemplate><LaunchTemplateId>lt-1</LaunchTemplateId><Version>$Latest</Version></LaunchTemplate></member>
			<member><LaunchTemplate><LaunchTemplateId>lt-deleted</LaunchTemplateId><Version>7</Version></LaunchTemplate></member>
			<member><AutoScalingGroupName>mixed</AutoScalingGroupName><MixedInstancesPolicy><LaunchTemplate>
				<LaunchTemplateSpecification><LaunchTemplateName>web</LaunchTemplateName><Version>4</Version></LaunchTemplateSpecification>
				<Overrides>
					<member><LaunchTemplateSpecification><LaunchTemplateId>lt-1</LaunchTemplateId><Version>5</Version></LaunchTemplateSpecification></member>
					<member><ImageId>ami-override</ImageId></member>
				</Overrides>
			</LaunchTemplate></MixedInstancesPolicy></member></AutoScalingGroups>`,
		"DescribeLaunchConfigurations": `<LaunchConfigurations>
			<member><LaunchConfigurationName>used</LaunchConfigurationName><ImageId>ami-configured</ImageId></member>
			<member><LaunchConfigurationName>idle</LaunchConfigurationName><ImageId>ami-idle</ImageId></member></LaunchConfigurations>`,
		"DescribeLaunchTemplates": `<launchTemplates><item><launchTemplateId>lt-1</launchTemplateId><launchTemplateName>web</launchTemplateName>
			<defaultVersionNumber>2</defaultVersionNumber><latestVersionNumber>9</latestVersionNumber></item></launchTemplates>`,
		"DescribeInstances": `<reservationSet><item><instancesSet><item><instanceId>i-1</instanceId><imageId>ami-running</imageId></item></instancesSet></item></reservationSet>`,
	}[action]
}

func TestUsers(t *testing.T) {
	ec2, client := newScripted(t)
	ec2.script = fleet
	users, err := client.Users(t.Context(), region)
	testkit.Must(t, err)
	want := map[string]string{"ami-running": "instance i-1", "ami-configured": "autoscaling group old", "ami-override": "autoscaling group mixed"}
	for _, version := range []string{"2", "3", "4", "5", "9"} {
		want["ami-v"+version] = "launch template web, version " + version
	}
	expect(t, "users", users, want)
}

func TestUsersNeverGivesPartOfTheAnswer(t *testing.T) {
	ec2, client := newScripted(t)
	for _, test := range []struct{ action, answer, want string }{
		{"DescribeAutoScalingGroups", "!Broken", "autoscaling:DescribeAutoScalingGroups"},
		{"DescribeLaunchConfigurations", "!Broken", "autoscaling:DescribeLaunchConfigurations"},
		{"DescribeLaunchTemplates", "!Broken", "ec2:DescribeLaunchTemplates"},
		{"DescribeLaunchTemplateVersions", "!Broken", "ec2:DescribeLaunchTemplateVersions"},
		{"DescribeInstances", "!Broken", "ec2:DescribeInstances"},
		{"DescribeLaunchTemplateVersions", "<launchTemplateVersionSet><item><launchTemplateData><imageId>resolve:ssm:/web</imageId>" +
			"</launchTemplateData></item></launchTemplateVersionSet>", "Allow ssm:GetParameters"},
	} {
		ec2.script = func(action string, form url.Values) string {
			if action == test.action {
				return test.answer
			}
			return fleet(action, form)
		}
		_, err := client.Users(t.Context(), region)
		expectError(t, err, test.want)
	}
}

func TestUsersIncludeManagedInstancesAndOutliveADeletedTemplate(t *testing.T) {
	ec2, client := newScripted(t)
	ec2.script = func(action string, form url.Values) string {
		switch {
		case action == "DescribeLaunchTemplateVersions":
			return "!InvalidLaunchTemplateId.NotFound"
		case action == "DescribeInstances" && form.Get("IncludeManagedResources") != "true":
			return "<reservationSet/>"
		}
		return fleet(action, form)
	}
	users, err := client.Users(t.Context(), region)
	testkit.Must(t, err)
	expect(t, "the instance", users["ami-running"], "instance i-1")
}
