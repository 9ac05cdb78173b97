package terraform

import (
	"strings"
	"testing"
)

func TestACommandWritesUnlessItIsKnownNotTo(t *testing.T) {
	for line, want := range map[string]bool{
		"plan -destroy": false, "state list": false, "state": false, "output -json": false, "init -upgrade": false, "providers lock": false, "-version": false,
		"apply": true, "refresh": true, "taint a.b": true, "import a.b c": true, "state push f": true, "state -no-color rm a.b": true,
		"workspace delete x": true, "init -migrate-state": true, "-chdir=. destroy": true, "something-new": true,
	} {
		if got := (Command{Args: strings.Fields(line)}).Writes(); got != want {
			t.Errorf("%s: %v", line, got)
		}
	}
}

func TestTheLastUpgradeFlagCounts(t *testing.T) {
	for line, want := range map[string]bool{"": false, "-reconfigure '-upgrade'": true, "--upgrade=1": true, "-upgrade -upgrade=false": false} {
		if got := upgrades(strings.Fields(line)); got != want {
			t.Errorf("%s: %v", line, got)
		}
	}
}
