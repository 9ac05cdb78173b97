package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/packer-plugin-sdk/packer"
)

type builder struct{ config config }

func (b *builder) Prepare(arguments ...any) (generated, warnings []string, err error) {
	b.config, err = decode(arguments)
	return nil, nil, err
}

func (b *builder) Run(ctx context.Context, ui packer.Ui, hook packer.Hook) (packer.Artifact, error) {
	if err := b.log("start"); err != nil {
		return nil, err
	}
	ids, err := b.build(ctx, ui, hook)
	switch {
	case ctx.Err() != nil:
		ui.Say("Terminating the source AWS instance...")
		return nil, errors.Join(ctx.Err(), b.log("canceled"))
	case err != nil:
		return nil, errors.Join(err, b.log("failed"))
	case b.config.SkipCreateAMI:
		return nil, b.log("built")
	}
	artifact := &packer.MockArtifact{BuilderIdValue: "mitchellh.amazonebs", IdValue: ids, FilesValue: []string{}}
	return artifact, b.log("built", ids)
}

// build returns the artifact's id: sorted, comma-joined REGION:AMI pairs.
func (b *builder) build(ctx context.Context, ui packer.Ui, hook packer.Hook) (string, error) {
	ui.Say("Launching a source AWS instance from " + b.config.SourceAMI + "...")
	if b.listedIn("TEST_BUILDER_HANG") {
		ui.Say("Waiting for SSH to become available...")
		<-ctx.Done()
		return "", ctx.Err()
	}
	if b.listedIn("TEST_BUILDER_FAIL") {
		return "", errors.New("timeout waiting for SSH")
	}
	if err := hook.Run(ctx, packer.HookProvision, ui, new(packer.MockCommunicator), map[string]any{}); err != nil {
		return "", err
	}
	if b.config.SkipCreateAMI {
		return "", nil
	}
	regions := append([]string{b.config.Region}, b.config.AMIRegions...)
	slices.Sort(regions)
	var ids []string
	for _, region := range slices.Compact(regions) {
		ui.Say(fmt.Sprintf("Creating AMI %s in %s", b.config.AMIName, region))
		id, err := registerImage(ctx, region, b.config)
		if err != nil {
			return "", err
		}
		ids = append(ids, region+":"+id)
	}
	return strings.Join(ids, ","), nil
}

func (b *builder) listedIn(variable string) bool {
	names := strings.Split(os.Getenv(variable), ",")
	return slices.Contains(names, "all") || slices.Contains(names, b.config.BuildName)
}

func (b *builder) log(event string, details ...string) error {
	path := os.Getenv("TEST_BUILDER_LOG")
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, strings.Join(append([]string{event, b.config.BuildName}, details...), " "))
	return errors.Join(err, file.Close())
}
