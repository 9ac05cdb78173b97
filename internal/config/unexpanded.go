package config

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// shellReference matches, in JSON, ${NAME} or ${NAME:-default} anywhere, and $NAME as a whole value.
var shellReference = regexp.MustCompile(`\$\{[A-Za-z_]\w*(:?[-?][^}]*)?\}|"\$[A-Z_][A-Z\d_]*"`)

// Unexpanded lists the vars and env entries that look as if a shell would fill them in, or returns "".
// It quotes no value, since one may be a password.
func (c Common) Unexpanded() string {
	var keys []string
	check := func(key string, value any) {
		if encoded, _ := json.Marshal(value); shellReference.Match(encoded) {
			keys = append(keys, "`"+key+"`")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Vars)) {
		check("vars."+name, c.Vars[name])
	}
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		check("env."+name, c.Env[name])
	}
	return strings.Join(keys, ", ")
}
