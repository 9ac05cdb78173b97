package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"pipeline-gen/internal/checkout"
	"pipeline-gen/internal/config"

	"github.com/spf13/cobra"
)

// oneArgument names what is missing, where cobra would only count.
func oneArgument(command *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("write `%s %s`", command.Parent().CommandPath(), command.Use)
	}
	return nil
}

// knownSubcommand suggests the nearest, as cobra does only for the top command.
func knownSubcommand(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if nearest := command.SuggestionsFor(args[0]); len(nearest) > 0 {
		return fmt.Errorf("unknown command %q. Did you mean %q?", args[0], nearest[0])
	}
	return cobra.NoArgs(command, args)
}

// explainFlagError helps those who type flags as Terraform takes them.
func explainFlagError(command *cobra.Command, err error) error {
	_, typed, isShort := strings.Cut(err.Error(), "' in -")
	name, _, _ := strings.Cut(typed, "=")
	if name == "auto-approve" || strings.HasSuffix(err.Error(), "--auto-approve") {
		name, isShort = "yes", true
	}
	if isShort && command.Flags().Lookup(name) != nil {
		return fmt.Errorf("that flag is written --%s here", name)
	}
	return err
}

// choice is a flag that takes one of a few words.
type choice struct {
	value   string
	allowed []string
}

func formatFlag(command *cobra.Command, allowed ...string) *choice {
	format := &choice{allowed[0], allowed}
	command.Flags().Var(format, "format", "one of "+strings.Join(allowed, ", "))
	_ = command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp))
	return format
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return "FORMAT" }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("write one of %s", strings.Join(c.allowed, ", "))
	}
	c.value = value
	return nil
}

const day = 24 * time.Hour

// age is a duration flag that also takes days.
type age time.Duration

func (a *age) String() string { return fmt.Sprintf("%gd", float64(*a)/float64(day)) }
func (a *age) Type() string   { return "AGE" }

func (a *age) Set(value string) error {
	parsed, err := config.ParseAge(value)
	*a = age(parsed)
	return err
}

// completeNames completes the names of the project's images, stacks or both.
func (a *app) completeNames(kinds checkout.Kinds) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
		// A project that cannot be read has nothing to offer.
		_ = a.With(command.Context(), checkout.View{Rev: "HEAD"}, func(p *checkout.Project) error {
			g, err := p.Graph()
			if err == nil && len(args) == 0 {
				names = kinds.Names(g)
			}
			return err
		})
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}
