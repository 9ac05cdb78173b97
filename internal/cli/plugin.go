package cli

import (
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"pipeline-gen/internal/buildkite"
	"pipeline-gen/internal/pipeline"
)

var pluginOptions = []string{"root", "binary", "download_url", "job", "name", "attempt"}

// pluginCommand is what the hook runs: it turns the plugin's options into a command line.
func (a *app) pluginCommand() *cobra.Command {
	return &cobra.Command{
		Use: "plugin", Hidden: true, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if a.Plugin, err = buildkite.ReadPlugin(os.Getenv); err != nil {
				return err
			}
			args, err := pluginArguments(a.Plugin.Options)
			if err != nil {
				return err
			}
			return a.run(command.Context(), args)
		},
	}
}

// pluginArguments checks the options, since agents do not by default.
func pluginArguments(options map[string]any) ([]string, error) {
	for option := range options {
		if !slices.Contains(pluginOptions, option) {
			return nil, fmt.Errorf("the plugin has no option %q: it takes root, binary and download_url.\nAll other settings go in .buildkite/pipeline-gen.yml", option)
		}
	}
	text := func(option string) string {
		if options[option] == nil {
			return ""
		}
		return fmt.Sprint(options[option])
	}
	kind := pipeline.Job(text("job"))
	if kind == "" || kind == "generate" {
		return []string{"-C", text("root"), "generate", "--upload"}, nil
	}
	if !slices.Contains(pipeline.Jobs, kind) || text("name") == "" {
		return nil, fmt.Errorf("the plugin's options `job: %s` and `name: %s` name no job.\nLeave both out: they are for generated steps", kind, text("name"))
	}
	attempt, _ := options["attempt"].(float64)
	return pipeline.Arguments(text("root"), kind, text("name"), int(attempt)), nil
}
