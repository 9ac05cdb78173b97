package e2e

import (
	"testing"

	"pipeline-gen/internal/testkit/fakebk"
)

func TestAPlanSaysThatItsAgentsGracePeriodIsShort(t *testing.T) {
	w := NewWorld(t, ValueStack("app", "one"), Config(`stacks: {app: {validate_step: in-plan}}`))
	w.Push("Start").Run().WantState(fakebk.BuildBlocked).Annotations("").Want("This agent kills a canceled job after", "cancel-grace-period=301")
}
