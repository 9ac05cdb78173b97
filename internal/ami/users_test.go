package ami_test

import (
	"fmt"
	"net/url"
	"strings"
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
	if action == "GetParametersByPath" {
		if !strings.Contains(form.Get("JSON"), "NextToken") {
			return `"NextToken": "2"`
		}
		return `"Parameters": [{"Name": "/amis", "Value": "{\"web\": \"ami-0abc\"}"}]`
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
		"DescribeSpotFleetRequests": `<spotFleetRequestConfigSet>
			<item><spotFleetRequestId>sfr-1</spotFleetRequestId><spotFleetRequestState>active</spotFleetRequestState><spotFleetRequestConfig>
				<launchSpecifications><item><imageId>ami-spot</imageId></item></launchSpecifications>
				<launchTemplateConfigs><item><launchTemplateSpecification><launchTemplateId>lt-1</launchTemplateId><version>1</version></launchTemplateSpecification></item></launchTemplateConfigs>
			</spotFleetRequestConfig></item>
			<item><spotFleetRequestState>cancelled</spotFleetRequestState><spotFleetRequestConfig>
				<launchSpecifications><item><imageId>ami-ended</imageId></item></launchSpecifications>
			</spotFleetRequestConfig></item></spotFleetRequestConfigSet>`,
		"DescribeFleets": `<fleetSet><item><fleetId>fleet-1</fleetId><fleetState>active</fleetState><launchTemplateConfigs><item>
			<launchTemplateSpecification><launchTemplateName>web</launchTemplateName><version>8</version></launchTemplateSpecification>
			<overrides><item><imageId>ami-fleet</imageId></item></overrides></item></launchTemplateConfigs></item></fleetSet>`,
		"DescribeInstances": `<reservationSet><item><instancesSet><item><instanceId>i-1</instanceId><imageId>ami-running</imageId></item></instancesSet></item></reservationSet>`,
	}[action]
}

func TestUsers(t *testing.T) {
	ec2, client := newScripted(t)
	ec2.script = fleet
	users, err := client.Users(t.Context(), region)
	testkit.Must(t, err)
	want := map[string]string{
		"ami-running": "instance i-1", "ami-configured": "autoscaling group old", "ami-override": "autoscaling group mixed",
		"ami-spot": "Spot Fleet request sfr-1", "ami-fleet": "fleet fleet-1", "ami-0abc": "SSM parameter /amis",
	}
	for _, version := range []string{"1", "2", "3", "4", "5", "8", "9"} {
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
		{"DescribeSpotFleetRequests", "!Broken", "ec2:DescribeSpotFleetRequests"},
		{"DescribeFleets", "!Broken", "ec2:DescribeFleets"},
		{"GetParametersByPath", "!AccessDeniedException", "Allow ssm:GetParametersByPath"},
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
