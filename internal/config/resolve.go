package config

import (
	"slices"

	"pipeline-gen/internal/notice"
)

// Image returns the settings of the named image, whether or not the file mentions it.
func (c *Config) Image(name string) Image {
	return decode[Image](c.images.resolve(name, imageDefaults))
}

// Stack returns the settings of the named stack, whether or not the file mentions it.
func (c *Config) Stack(name string) Stack {
	return decode[Stack](c.stacks.resolve(name, stackDefaults))
}

// DeclaredImages returns the names of the entries that set `template`, sorted.
func (c *Config) DeclaredImages() []string { return slices.Clone(c.images.declared) }

// DeclaredStacks returns the names of the entries that set `dir`, sorted.
func (c *Config) DeclaredStacks() []string { return slices.Clone(c.stacks.declared) }

// Unmatched returns a warning for each entry that applies to none of the project's images or stacks.
func (c *Config) Unmatched(imageNames, stackNames []string) []notice.Warning {
	return append(
		c.images.unmatched(c.File, "image", "template", imageNames),
		c.stacks.unmatched(c.File, "stack", "dir", stackNames)...)
}
