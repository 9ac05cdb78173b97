package job

import (
	"strings"
	"testing"
)

func TestTheNumberInAMergesMessage(t *testing.T) {
	for message, want := range map[string]string{
		"Merge pull request #12 from acme/feature\n\nFix it (#3)":              "12",
		"Fix it (#3) (#12)\n\nMore":                                            "12",
		"Merge branch 'a' into 'main'\n\nFix\n\nSee merge request acme/ops!12": "12",
		"Fix it\n\nAs in the last one (#3)":                                    "",
		`Revert "Fix it (#3)"`:                                                 "",
	} {
		got := ""
		if numbers := mergeMessage.FindStringSubmatch(message); numbers != nil {
			got = strings.Join(numbers[1:], "")
		}
		if got != want {
			t.Errorf("%q gave %q, want %q", message, got, want)
		}
	}
}
