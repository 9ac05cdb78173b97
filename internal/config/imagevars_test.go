package config

import (
	"fmt"
	"testing"
)

func TestTheMoreSpecificOfVarsAndImageVarsWins(t *testing.T) {
	c := mustLoad(t, `stacks:
  "**": {image_vars: {ami: web}, vars: {other: one}}
  pinned: {vars: {ami: ami-1}}
  handed: {image_vars: {other: {image: web, channel: production}}}
  none: {image_vars: {ami: null}, vars: {other: null, own: null}}
  cleared: {vars: {ami: null}}
`)
	for name, want := range map[string]string{
		"pinned":  "map[ami:ami-1 other:one] map[]",
		"handed":  "map[] map[ami:{web   } other:{web   production}]",
		"none":    "map[own:<nil>] map[]",
		"cleared": "map[other:one] map[]",
		"plain":   "map[other:one] map[ami:{web   }]",
	} {
		expect(t, name, fmt.Sprint(c.Stack(name).Vars, c.Stack(name).ImageVars), want)
	}
}
