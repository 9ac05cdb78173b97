package calls

import (
	"cmp"
	"regexp"
	"slices"
)

// Parameter is a command that stores an AMI's id in Parameter Store.
type Parameter struct {
	Place
	Name string
}

var holdsAMI = regexp.MustCompile(`(?i)^\$\{(\w+_)?(ami(_?id)?|image_?id)\}$`)

// noteParameter gives an `aws ssm put-parameter` of an AMI's id to the latest build before it.
func (r *reader) noteParameter(sh *shell, at Place, words []string) {
	if sh.lastBuild == 0 || words[0] != "aws" || !slices.Contains(words, "put-parameter") {
		return
	}
	option := func(name string) string { return cmp.Or(optionValues(words, name)...) }
	if holdsAMI.MatchString(option("--value")) || option("--data-type") == "aws:ec2:image" {
		build := &r.Calls[sh.lastBuild-1]
		build.Parameters = append(build.Parameters, Parameter{at, option("--name")})
	}
}
