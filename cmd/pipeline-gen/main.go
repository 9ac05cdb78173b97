// Pipeline-gen builds the Packer images and plans the Terraform stacks that a commit affects.
package main

import (
	"os"

	"pipeline-gen/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
