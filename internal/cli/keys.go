package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"pipeline-gen/internal/bundle"
	"pipeline-gen/internal/report"
)

func (a *app) keygenCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "keygen",
		Short:   "Print a new key for sealing plans",
		Long:    "Print a new age key. Give it, as the secret " + bundle.KeyVariable + ", to the agents that plan and apply.",
		Example: `  export ` + bundle.KeyVariable + `="$(pipeline-gen keygen)"`,
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			key, err := bundle.NewKey()
			if err == nil {
				_, err = fmt.Fprintln(a.stdout, key)
			}
			return err
		},
	}
}

func (a *app) unsealCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "unseal FILE",
		Short: "Open a plan's artifact, or a rescued state's",
		Long: `Unpack an artifact into a new directory, with the key in ` + bundle.KeyVariable + `,
and list what it held. state.tfstate is the state as it was before the apply; it
and plan.tfplan hold secrets in clear.`,
		Example: "  pipeline-gen unseal plan-stacks-web-3f9a1c07be.tar.gz.age",
		Args:    oneArgument,
	}
	out := command.Flags().String("out", "", "the new directory `DIR` (default: the file's name, ending in .unsealed)")
	command.RunE = func(_ *cobra.Command, args []string) error {
		opened, err := a.openBundle(args[0])
		if err != nil {
			return err
		}
		entries, err := opened.Entries()
		if err != nil {
			return err
		}
		dir := *out
		if dir == "" {
			dir = strings.TrimSuffix(strings.TrimSuffix(filepath.Base(args[0]), ".age"), ".tar.gz") + ".unsealed"
		}
		if err := os.Mkdir(dir, 0o700); errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("%s already exists.\nName a new directory with --out", dir)
		} else if err != nil {
			return err
		}
		if _, err := bundle.Write(dir, entries); err != nil {
			return err
		}
		for _, entry := range entries {
			fmt.Fprintln(a.stdout, report.Printable(filepath.Join(dir, entry.Path)))
		}
		fmt.Fprintf(a.log, "These are of stack %s at commit %.12s, and hold secrets in clear. Delete them when you are done.\n", opened.Manifest.Stack, opened.Manifest.Commit)
		return nil
	}
	return command
}
