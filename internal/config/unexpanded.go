package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// shellReference matches, in JSON, ${NAME} or ${NAME:-default} anywhere, and $NAME as a whole value.
var shellReference = regexp.MustCompile(`\$\{[A-Za-z_]\w*(:?[-?][^}]*)?\}|"\$[A-Z_][A-Z\d_]*"`)

// UnexpandedWarning names the vars and env entries that look as if a shell would fill them in, or returns "".
// It quotes no value, since one may be a password.
func (c Common) UnexpandedWarning() string {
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
	if keys == nil {
		return ""
	}
	return fmt.Sprintf("A `${NAME}` in %s is not expanded: it is used as that literal text. "+
		"To pass a value from the agent, set TF_VAR_name or PKR_VAR_name there. If the text is meant, move it to a var file.", strings.Join(keys, ", "))
}
