package stack

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pipeline-gen/internal/forecast"
	"pipeline-gen/internal/testkit"
	"pipeline-gen/internal/testkit/moto"
)

var withAWS = flag.Bool("aws-forecasts", false, "forecast changes to a network on moto, which takes minutes")

const awsNetwork = `resource "aws_vpc" "it" {
  cidr_block = "10.0.0.0/16"
  tags       = { Name = "one" }
  lifecycle { create_before_destroy = true }
}
resource "aws_subnet" "it" {
  for_each   = { a = 1, b = 2 }
  vpc_id     = aws_vpc.it.id
  cidr_block = cidrsubnet(aws_vpc.it.cidr_block, 8, each.value)
}
resource "aws_sns_topic" "it" { name = "alerts" }
output "vpc_id" { value = aws_vpc.it.id }
output "cidr" { value = aws_vpc.it.cidr_block }
output "name" { value = aws_vpc.it.tags.Name }
output "subnets" { value = { for key, subnet in aws_subnet.it : key => subnet.id } }
output "topic" { value = aws_sns_topic.it.arn }
output "region" { value = "us-east-1" }
output "token" {
  value     = "first-token"
  sensitive = true
}`

const awsApp = `data "terraform_remote_state" "net" {
  backend = "s3"
  config  = { bucket = "states", key = "net.tfstate", region = "us-east-1" }
}
locals { net = data.terraform_remote_state.net.outputs }
provider "aws" { region = local.net.region }
data "aws_vpc" "it" { id = local.net.vpc_id }
resource "aws_security_group" "it" {
  name_prefix = "app"
  vpc_id      = local.net.vpc_id
  tags        = { Network = local.net.name }
}
resource "aws_ssm_parameter" "it" {
  for_each = merge(local.net.subnets, { cidr = data.aws_vpc.it.cidr_block, token = local.net.token })
  name     = "/app/${each.key}"
  type     = "String"
  value    = each.value
}
resource "aws_cloudwatch_log_group" "it" { name = "app-${local.net.name}" }
resource "aws_route_table" "it" { vpc_id = local.net.vpc_id }
data "aws_iam_policy_document" "it" {
  statement {
    actions   = ["sns:Publish"]
    resources = [local.net.topic]
  }
}
resource "aws_iam_policy" "it" {
  name   = "app"
  policy = data.aws_iam_policy_document.it.json
}`

func newAWSBench(t *testing.T) *bench {
	b, account := newBench(t, ""), moto.NewAccount(t)
	testkit.NeedProviders(t, "aws")
	for name, value := range account.Env() {
		t.Setenv(name, value)
	}
	account.CreateBucket("states")
	b.files = files{"net/main.tf": awsNetwork, "app/main.tf": awsApp}
	for _, name := range []string{"net", "app"} {
		b.files[name+"/backend.tf"] = fmt.Sprintf("terraform {\n backend \"s3\" {\n bucket = \"states\"\n key = \"%s.tfstate\"\n region = \"us-east-1\"\n use_lockfile = true\n }\n}\n", name)
	}
	return b
}

func TestForecastsWithTheAWSProvider(t *testing.T) {
	if !*withAWS {
		t.Skip("needs -aws-forecasts")
	}
	b := newAWSBench(t)
	// The first is the creation of both stacks.
	changes := [][2]string{
		{"", ""}, {`Name = "one"`, `Name = "two"`}, {"b = 2 }", "b = 2, c = 3 }"}, {"a = 1,", "a = 4,"},
	}
	for _, change := range changes {
		b.files["net/main.tf"] = strings.Replace(b.files["net/main.tf"], change[0], change[1], 1)
		net, _ := b.coming("net")
		_, plan := b.coming("app", net)
		b.settle("net")
		foreseen, followed := actionsOf(plan), actionsOf(b.settle("app"))
		if len(followed) == 0 || slices.ContainsFunc(followed, func(action string) bool { return !slices.Contains(foreseen, action) }) {
			t.Errorf("%q: the forecast has %q, and the plan %q", change, foreseen, followed)
		}
		t.Logf("%q: exact is %v: %q", change, slices.Equal(foreseen, followed), foreseen)
	}
}

// The provider would take an unknown region for that of the environment, and plan there.
func TestAProviderIsNeverConfiguredFromAnUnknownValue(t *testing.T) {
	if testkit.RanApart(t) {
		return
	}
	b := newAWSBench(t)
	b.files["net/main.tf"] = `resource "terraform_data" "it" { input = "eu-west-1" }
output "region" { value = terraform_data.it.output }`
	b.files["app/main.tf"] = awsApp[:strings.Index(awsApp, `data "aws_vpc"`)] + `resource "aws_sns_topic" "it" { name = "app" }`
	net, _ := b.coming("net")
	if _, err := b.on("app").review(net); err == nil || Obstacle(err) != forecast.UnknownProvider {
		t.Errorf("got %v\n%s", err, toolOutput(err))
	}
}
