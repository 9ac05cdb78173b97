package config

import "slices"

// SetsByName reports whether an entry that names this very stack, and is no glob, sets a key. A key below another
// follows it.
func (c *Config) SetsByName(stack string, key ...string) bool {
	return slices.ContainsFunc(c.stacks.exact[stack], func(e entry) bool {
		var value any = e.settings
		for _, name := range key {
			within, _ := value.(values)
			var set bool
			value, set = within[name]
			if !set {
				return false
			}
		}
		return true
	})
}
