package config

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
)

// maxNameLength leaves room under EC2's limit for a tag's value.
const maxNameLength = 200

var (
	regionPattern = regexp.MustCompile(`^[a-z]{2,}(-[a-z]+)+-\d+$`)
	sizePattern   = regexp.MustCompile(`^(\d{1,6}(?:\.\d+)?) *([KMGT])(I?)B?$`)
	absolutePath  = regexp.MustCompile(`^(/|~/|[A-Za-z]:/)`)

	errEmpty = errors.New("the value is empty. Fill it in or remove it")
)

// IsEnvName reports whether a text can name an environment variable. Those of Terraform and Packer may hold a hyphen.
var IsEnvName = regexp.MustCompile(`^[A-Za-z_][\w-]*$`).MatchString

func anyText(text string) (any, error) { return text, nil }

func someText(text string) (any, error) {
	if strings.TrimSpace(text) == "" {
		return nil, errEmpty
	}
	return text, nil
}

func oneLine(text string) (any, error) {
	text = strings.TrimSpace(text)
	switch {
	case text == "":
		return nil, errEmpty
	case len(text) > maxNameLength || strings.ContainsFunc(text, unicode.IsControl):
		return nil, fmt.Errorf("use one line of at most %d bytes", maxNameLength)
	}
	return text, nil
}

// optionalLine lets a more specific entry clear a setting, with false or "".
func optionalLine(text string) (any, error) {
	if value, _ := boolean(text); value == false || strings.TrimSpace(text) == "" {
		return "", nil
	}
	return oneLine(text)
}

func branchName(text string) (any, error) {
	if strings.ContainsAny(strings.TrimSpace(text), "*?[ ") {
		return nil, fmt.Errorf("%q is not a branch. Name exactly one, such as main", text)
	}
	return oneLine(strings.TrimPrefix(text, "refs/heads/"))
}

func boolean(text string) (any, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return nil, fmt.Errorf("found %q. Use true or false", text)
}

func count(text string) (any, error) {
	number, err := strconv.Atoi(text)
	if err != nil || number < 0 {
		return nil, fmt.Errorf("found %q. Use a whole number, or 0 for no limit", text)
	}
	return number, nil
}

func duration(text string) (any, error) {
	if text == "0" {
		return "0s", nil
	}
	if length, err := time.ParseDuration(text); err != nil || length < 0 {
		return nil, fmt.Errorf("found %q. Use a duration such as 90s or 5m", text)
	}
	return text, nil
}

func byteSize(text string) (any, error) {
	if text == "0" {
		return uint64(0), nil
	}
	match := sizePattern.FindStringSubmatch(strings.ToUpper(text))
	if match == nil {
		return nil, fmt.Errorf("found %q. Use a size such as 500MB or 2GiB, or 0 for no check", text)
	}
	size, err := strconv.ParseFloat(match[1], 64)
	unit := 1000.0
	if match[3] != "" {
		unit = 1024
	}
	for range strings.Index("KMGT", match[2]) + 1 {
		size *= unit
	}
	return uint64(size), err
}

func region(text string) (any, error) {
	if !regionPattern.MatchString(text) {
		return nil, fmt.Errorf("found %q. Use an AWS region such as us-east-1", text)
	}
	return text, nil
}

func envName(text string) (any, error) {
	if !IsEnvName(text) {
		return nil, errors.New("use only a variable's name, such as TF_VAR_password, and one for each item")
	}
	return text, nil
}

// sourcePattern refuses a comma, at which Packer would split the pattern.
func sourcePattern(text string) (any, error) {
	if text = strings.TrimSpace(text); strings.ContainsAny(text, `,{}\`) || !doublestar.ValidatePattern(text) {
		return nil, fmt.Errorf("found %q. Use a name or a glob such as amazon-ebs.*, and one for each item", text)
	}
	return oneLine(text)
}

// cleanPath gives "./dir/", "dir//" and ".\dir" one spelling.
func cleanPath(text string) (string, error) {
	slashed := strings.ReplaceAll(strings.TrimSpace(text), `\`, "/")
	switch {
	case slashed == "":
		return "", errEmpty
	case strings.ContainsFunc(slashed, unicode.IsControl):
		return "", fmt.Errorf(`%q holds a control character. Inside double quotes \ starts an escape: write / instead`, text)
	case absolutePath.MatchString(slashed):
		return "", fmt.Errorf("%q is absolute. Write it relative to the project's root", text)
	}
	return path.Clean(slashed), nil
}

func filePath(text string) (any, error) { return cleanPath(text) }

func cleanGlob(text string) (string, error) {
	pattern, err := cleanPath(text)
	if err == nil && !doublestar.ValidatePattern(pattern) {
		err = fmt.Errorf("%q is not a valid glob. Close every [ and {", text)
	}
	return pattern, err
}

func someGlob(text string) (any, error) { return cleanGlob(text) }

func ignoreGlob(text string) (any, error) {
	if strings.HasPrefix(text, "!") {
		return nil, fmt.Errorf("%q: only `inputs` takes exclusions. Write a narrower glob", text)
	}
	return cleanGlob(text)
}

func inputGlob(text string) (any, error) {
	rest, excludes := strings.CutPrefix(text, "!")
	pattern, err := cleanGlob(rest)
	if excludes {
		pattern = "!" + pattern
	}
	return pattern, err
}

func backendSetting(text string) (any, error) {
	if strings.Contains(text, "=") {
		return text, nil
	}
	return cleanPath(text)
}

var (
	rolePattern    = regexp.MustCompile(`^arn:aws[a-z-]*:iam::\d{12}:role/\S+$`)
	channelPattern = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`)
)

func roleARN(text string) (any, error) {
	if !rolePattern.MatchString(text) {
		return nil, fmt.Errorf("found %q. Write the role's ARN, as arn:aws:iam::111111111111:role/images", text)
	}
	return text, nil
}

func channelName(text string) (any, error) {
	if !channelPattern.MatchString(text) {
		return nil, fmt.Errorf("%q cannot name a channel, since the name is part of an EC2 tag. Use up to 64 letters, digits, dots, dashes and underscores", text)
	}
	return text, nil
}

func age(text string) (any, error) { return ParseAge(text) }

// ParseAge reads a duration, which may also be in whole days.
func ParseAge(text string) (time.Duration, error) {
	parsed, err := time.ParseDuration(text)
	if days, inDays := strings.CutSuffix(text, "d"); inDays {
		var n uint64
		n, err = strconv.ParseUint(days, 10, 16)
		parsed = time.Duration(n) * 24 * time.Hour
	}
	if err != nil || parsed < 0 {
		return 0, errors.New("write an age such as 30d or 12h")
	}
	return parsed, nil
}
