package config

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	parameterPattern  = regexp.MustCompile(`^((/[\w.-]+){1,15}|[\w.-]+)$`)
	reservedParameter = regexp.MustCompile(`(?i)^/?(aws|ssm)`)
)

func parameterName(text string) (any, error) {
	switch {
	case !parameterPattern.MatchString(text):
		return nil, fmt.Errorf("found %q. Write a parameter's name, such as /amis/web: letters, digits, dots, dashes and underscores, and a "+
			"slash before each part", text)
	case reservedParameter.MatchString(text):
		return nil, fmt.Errorf("found %q, and AWS keeps the names that start with aws or ssm for itself. Choose another", text)
	}
	return text, nil
}

// Parameters maps each of an image's channels that has an SSM parameter to its name. The key "" stands for the
// published set.
func (i Image) Parameters() map[string]string {
	parameters := map[string]string{}
	if i.SSMParameter != "" {
		parameters[""] = i.SSMParameter
	}
	for name, channel := range i.Channels {
		if channel.SSMParameter != "" {
			parameters[name] = channel.SSMParameter
		}
	}
	return parameters
}

// ParameterPath gives a parameter's name, or its ARN, one spelling.
func ParameterPath(name string) string {
	if _, rest, isARN := strings.Cut(name, ":parameter/"); isARN {
		name = rest
	}
	return "/" + strings.TrimPrefix(name, "/")
}
