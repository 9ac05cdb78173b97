package terraform

import (
	"regexp"
	"strings"
)

// Warning is one that the tool printed with a plan.
type Warning struct {
	// Summary is its heading. It is empty when values are hidden, since a provider may put one there.
	Summary string
	// Place is an address, or a file and line; empty when it has neither.
	Place string
	// More is set when the tool folded others into it, as "and 2 more".
	More string
	// OfCheck says that it comes from a check block.
	OfCheck bool
}

var (
	warningAddress = regexp.MustCompile(`(?m)^  with (.+),$`)
	warningLine    = regexp.MustCompile(`(?m)^  on (\S+) line (\d+)(, in check )?`)
	warningMore    = regexp.MustCompile(`(?m)^\((and \w+ more) similar warnings? elsewhere\)`)
)

// warningsIn reads the tool's plain output. Its JSON has no warnings, and its -json log has no plan to read.
func warningsIn(output string, hideValues bool) (warnings []Warning) {
	for _, text := range strings.Split("\n"+output, "\nWarning: ")[1:] {
		var warning Warning
		heading, _, _ := strings.Cut(text, "\n")
		if warning.OfCheck = strings.HasPrefix(heading, "Check block"); !hideValues {
			warning.Summary = strings.TrimRight(heading, ". ")
		}
		if match := warningLine.FindStringSubmatch(text); match != nil {
			warning.Place, warning.OfCheck = match[1]+":"+match[2], warning.OfCheck || match[3] != ""
		}
		if match := warningAddress.FindStringSubmatch(text); match != nil {
			warning.Place = match[1]
		}
		if match := warningMore.FindStringSubmatch(text); match != nil {
			warning.More = match[1]
		}
		warnings = append(warnings, warning)
	}
	return warnings
}
