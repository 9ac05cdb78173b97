package calls

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// Parameter is a command that stores an AMI's id in Parameter Store.
type Parameter struct {
	Place
	Name string
}

var holdsAMI = regexp.MustCompile(`(?i)^\$\{(\w+_)?(ami(_?id)?|image_?id)\}$`)

// handlesAMI matches AWS's commands that are given a new AMI, or put it to use.
var handlesAMI = regexp.MustCompile(`\b(ec2 (copy-image|modify-(image|snapshot)-attribute|create-tags|(deregister|export)-image|enable-(image-[a-z-]+|fast-launch)|` +
	`create-store-image-task|create-launch-template-version|modify-launch-template)|autoscaling (start-instance-refresh|update-auto-scaling-group)|` +
	`cloudformation (deploy|update-stack))\b`)

// noteAfter gives the latest build a command that stores its AMI's id, or does more with the AMI.
func (r *reader) noteAfter(sh *shell, at Place, words []string) {
	if sh.lastBuild == 0 || words[0] != "aws" {
		return
	}
	build := &r.Calls[sh.lastBuild-1]
	option := func(name string) string { return cmp.Or(optionValues(words, name)...) }
	if slices.Contains(words, "put-parameter") && (holdsAMI.MatchString(option("--value")) || option("--data-type") == "aws:ec2:image") {
		build.Parameters = append(build.Parameters, Parameter{at, option("--name")})
	} else if command := handlesAMI.FindString(strings.Join(words, " ")); command != "" {
		build.After = append(build.After, Step{Place: at, Command: "aws " + command})
	}
}
