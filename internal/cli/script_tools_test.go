package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"
	"github.com/rogpeppe/go-internal/testscript"

	"pipeline-gen/internal/testkit"
	"pipeline-gen/internal/toolchain"
)

// mirror serves the real tools, sets $TERRAFORM, $TOFU and $PACKER to their versions, and takes them off PATH.
// The binary trusts only the makers' keys, so `mirror cached` also fills the script's cache, under the mirror's own key.
func serveTools(ts *testscript.TestScript, _ bool, args []string) {
	t := ts.Value("t").(testing.TB)
	mirror, bin := testkit.NewMirror(t), testkit.TempDir(t)
	ts.Setenv(toolchain.MirrorVariable, mirror.URL)
	for _, program := range []string{testkit.OlderTerraform(t), testkit.Tool(t, "tofu"), testkit.Tool(t, "packer")} {
		tool := filepath.Base(program)
		ts.Setenv(strings.ToUpper(tool), mirror.AddReal(program))
		if len(args) > 0 {
			ts.Check(ts.Exec("install-tool", tool, mirror.Key))
		}
	}
	for _, name := range []string{"git", "grep", "sh", "pipeline-gen", "install-tool"} {
		ts.Check(ts.Exec("sh", "-c", `command -v "$0"`, name))
		ts.Check(os.Symlink(strings.TrimSpace(ts.ReadFile("stdout")), filepath.Join(bin, name)))
	}
	ts.Setenv("PATH", bin)
}

// installTool is the program `install-tool TOOL KEY`.
func installTool() {
	installer := toolchain.Installer{Mirror: os.Getenv(toolchain.MirrorVariable), Key: os.Args[2], Log: os.Stderr}
	if _, err := installer.Provide(context.Background(), toolchain.Want{Binary: os.Args[1], Pin: "latest"}, ".", nil); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// parameter REGION NAME [TYPE VALUE] prints an SSM parameter's value, data type and version, after a write if one is given.
func parameter(ts *testscript.TestScript, _ bool, args []string) {
	ctx, client := ts.Value("t").(testing.TB).Context(), accountOf(ts).SSM(args[0])
	if len(args) > 2 {
		_, err := client.PutParameter(ctx, &ssm.PutParameterInput{Name: &args[1], Type: types.ParameterType(args[2]), Value: &args[3], Overwrite: new(true)})
		ts.Check(err)
	}
	found, err := client.GetParameter(ctx, &ssm.GetParameterInput{Name: &args[1]})
	ts.Check(err)
	fmt.Fprintln(ts.Stdout(), *found.Parameter.Value, *found.Parameter.DataType, found.Parameter.Version)
}
