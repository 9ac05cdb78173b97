// Pipeline-gen builds the Packer images and plans the Terraform stacks that a commit affects.
package main

import (
	"os"

	"pipeline-gen/internal/cli"
)

func main() {
	if os.Getenv("GOGC") == "" {
		paceGC()
	}
	os.Exit(cli.Main())
}
