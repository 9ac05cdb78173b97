package config

import (
	"fmt"
	"slices"
	"strings"
)

// FillIn is what init writes for a value that git does not have.
const FillIn = "FILL-IN"

// ToFillIn returns the variables under `vars` that still have FillIn.
func (c Common) ToFillIn() (names []string) {
	for name, value := range c.Vars {
		if text, _ := value.(string); text == FillIn {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// RequireFilledIn fails if there are any, since the tools would take that word for the value.
func (c Common) RequireFilledIn() error {
	if names := c.ToFillIn(); names != nil {
		return fmt.Errorf("its `vars` still have %s for %s.\nWrite the value there, or remove the entry if the code has the value", FillIn, strings.Join(names, ", "))
	}
	return nil
}
