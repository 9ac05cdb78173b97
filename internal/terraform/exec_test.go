package terraform

import (
	"strings"
	"testing"

	"github.com/hashicorp/go-version"
)

func TestATypedCommandGetsVariablesOnlyWhereTheReleaseTakesThem(t *testing.T) {
	for _, test := range []struct{ tool, release, typed, want string }{
		{"terraform", "1.5.7", "apply", "apply -var-file=v"},
		{"terraform", "1.5.7", "apply -target a.b", "apply -var-file=v -target a.b"},
		{"terraform", "1.5.7", "apply -no-color saved", "apply -no-color saved"},
		{"terraform", "1.5.7", "import a.b id", "import -var-file=v a.b id"},
		{"terraform", "1.14.9", "state rm a.b", "state rm a.b"},
		{"terraform", "1.15.5", "state rm a.b", "state rm -var-file=v a.b"},
		{"terraform", "1.15.5", "state list", "state list"},
		{"terraform", "1.15.5", "providers -help", "providers -var-file=v -help"},
		{"tofu", "1.11.5", "state list", "state list -var-file=v"},
		{"tofu", "1.11.5", "fmt -check", "fmt -check"},
	} {
		tofu := test.tool == "tofu"
		c := &CLI{Options: Options{VarFiles: []string{"v"}}, release: version.Must(version.NewVersion(test.release)), tofu: &tofu}
		if got := strings.Join(c.withVariables(t.Context(), Command{Args: strings.Fields(test.typed)}), " "); got != test.want {
			t.Errorf("%s %s: got %q, want %q", test.tool, test.release, got, test.want)
		}
	}
}
