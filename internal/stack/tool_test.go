package stack

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"testing"

	"pipeline-gen/internal/terraform"
	"pipeline-gen/internal/testkit"
)

// inCopy runs Terraform in a copy of the stack, at a path that differs between checkouts.
type inCopy struct{}

func (inCopy) Run(ctx context.Context, tf *terraform.CLI, start Start, work func(*terraform.CLI) error) error {
	options := tf.Options
	options.Dir = filepath.Join(filepath.Dir(tf.Dir), "cache", rand.Text())
	if err := os.CopyFS(options.Dir, os.DirFS(tf.Dir)); err != nil {
		return err
	}
	copied, err := terraform.Open(ctx, options)
	if err != nil {
		return err
	}
	return inPlace{}.Run(ctx, copied, start, work)
}

func TestAToolMayWorkOutsideTheStacksDirectory(t *testing.T) {
	b := newBench(t, `
data "archive_file" "made" {
  type        = "zip"
  output_path = "${path.module}/made.zip"
  source {
    content  = "x"
    filename = "x"
  }
}
resource "terraform_data" "a" {
  input = data.archive_file.made.output_path
  provisioner "local-exec" { command = "cp made.zip $SCRATCH/ && pwd > $SCRATCH/where" }
}`)
	b.providers("archive")
	b.adjust = func(s *Service) { s.Tool = inCopy{} }
	b.deploy()
	wantText(t, testkit.ReadFile(t, b.scratch+"/where"), b.last.Root+"/cache/")
	wantText(t, testkit.ReadFile(t, b.scratch+"/made.zip"), "PK")
}
