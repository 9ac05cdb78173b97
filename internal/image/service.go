// Package image builds, reuses, publishes, revokes and prunes a project's AMIs.
//
// Tags in EC2 are its only memory. It takes no lock: of two publishes of
// one image at once, the one with the later time wins. It knows nothing of Buildkite.
package image

import (
	"context"
	"fmt"
	"io"
	"time"

	"pipeline-gen/internal/ami"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/host"
	"pipeline-gen/internal/packer"
	"pipeline-gen/internal/shell"
)

// Cloud is EC2, as ami.Client documents it. Its reads may lag its writes, and
// a call about an AMI that it does not know fails with ami.ErrNotFound.
type Cloud interface {
	DefaultRegion(ctx context.Context) (string, error)
	Search(ctx context.Context, region string, tags map[string]string) ([]ami.Image, error)
	Describe(ctx context.Context, region string, ids []string) ([]ami.Image, error)
	Tag(ctx context.Context, region, id string, tags map[string]string) error
	Untag(ctx context.Context, region, id, key string) error
	Users(ctx context.Context, region string) (map[string]string, error)
	Shared(ctx context.Context, region, id string) (bool, error)
	Delete(ctx context.Context, image ami.Image) error
}

// Builder is Packer, as packer.Runner documents it.
type Builder interface {
	Build(ctx context.Context, template packer.Template) (packer.Result, error)
	Validate(ctx context.Context, template packer.Template) error
}

// Shell runs the commands of `setup` and `checks`.
type Shell interface {
	Run(ctx context.Context, purpose string, commands []string, dir string, env map[string]string) error
}

// Service works on the images of one project. Every field is required.
type Service struct {
	Project string
	// Root is the project's root, as an absolute path.
	Root   string
	Graph  *graph.Graph
	Cloud  Cloud
	Packer Builder
	Shell  Shell
	Log    io.Writer
	Now    func() time.Time
	Sleep  func(context.Context, time.Duration) error
}

// New returns a Service that uses the real tools. It touches none of them until it needs to.
func New(project, root string, g *graph.Graph, log io.Writer) *Service {
	return &Service{
		Project: project,
		Root:    root,
		Graph:   g,
		Cloud:   &ami.Client{},
		Packer:  packer.Runner{Log: log, MinFreeSpace: g.Config.MinFreeSpace},
		Shell:   shell.Runner{Log: log},
		Log:     log,
		Now:     time.Now,
		Sleep:   host.Sleep,
	}
}

// DefaultRegion returns the AWS region of the environment, or "" when there is none.
func (s *Service) DefaultRegion(ctx context.Context) string {
	region, err := s.Cloud.DefaultRegion(ctx)
	if err != nil {
		return ""
	}
	return region
}

// CheckAccess reports why the project's AMIs cannot be listed, if they cannot.
func (s *Service) CheckAccess(ctx context.Context) error {
	_, err := s.search(ctx, everyImage)
	return err
}

func (s *Service) image(name string) (*graph.Image, error) {
	if image := s.Graph.Image(name); image != nil {
		return image, nil
	}
	return nil, fmt.Errorf("there is no image named %q. `pipeline-gen explain` lists them", name)
}

func (s *Service) logf(format string, args ...any) { fmt.Fprintf(s.Log, format+"\n", args...) }
