// Package imagetest is an EC2 in memory, for tests of code that uses package image.
package imagetest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"pipeline-gen/internal/ami"
)

// Cloud implements image.Cloud. It is not safe for concurrent use.
type Cloud struct {
	// Region is the default one.
	Region string
	// Images are the account's AMIs, oldest first.
	Images []*ami.Image
	// UsedBy and SharedIDs are keyed by AMI id.
	UsedBy    map[string]string
	SharedIDs map[string]bool
	// References is keyed by AMI id too. BaseImage is what every query for a base gives.
	References map[string]string
	BaseImage  ami.Image
	// Parameters is keyed by region and name, with a space between.
	Parameters map[string]ami.Parameter
	// Before, if set, runs first in every call, and can fail it. id is empty for a call about no one AMI.
	Before func(method, region, id string) error

	registered int
	frozen     []*ami.Image
	staleReads int
}

// Register adds an available AMI with no tags.
func (c *Cloud) Register(region string, created time.Time) *ami.Image {
	c.registered++
	image := &ami.Image{
		ID: fmt.Sprintf("ami-%08x", c.registered), Region: region,
		State: ami.StateAvailable, Created: created, Tags: map[string]string{},
	}
	c.Images = append(c.Images, image)
	return image
}

// Image returns the AMI with that id, or nil.
func (c *Cloud) Image(id string) *ami.Image {
	for _, image := range c.Images {
		if image.ID == id {
			return image
		}
	}
	return nil
}

// Lag makes the next reads show the account as it is now, whatever is written meanwhile.
func (c *Cloud) Lag(reads int) {
	c.frozen, c.staleReads = nil, reads
	for _, image := range c.Images {
		frozen := clone(image)
		c.frozen = append(c.frozen, &frozen)
	}
}

func clone(image *ami.Image) ami.Image {
	copied := *image
	copied.Tags = maps.Clone(image.Tags)
	return copied
}

func (c *Cloud) enter(ctx context.Context, method, region, id string) error {
	if c.Before != nil {
		if err := c.Before(method, region, id); err != nil {
			return err
		}
	}
	if image := c.Image(id); id != "" && (image == nil || image.Region != region) {
		return ami.ErrNotFound
	}
	return ctx.Err()
}

func (c *Cloud) read(ctx context.Context, method, region string, matches func(*ami.Image) bool) ([]ami.Image, error) {
	if err := c.enter(ctx, method, region, ""); err != nil {
		return nil, err
	}
	visible := c.Images
	if c.staleReads > 0 {
		c.staleReads--
		visible = c.frozen
	}
	var found []ami.Image
	for _, image := range visible {
		if image.Region == region && matches(image) {
			found = append(found, clone(image))
		}
	}
	return found, nil
}

// DefaultRegion returns Region.
func (c *Cloud) DefaultRegion(context.Context) (string, error) { return c.Region, nil }

// Search returns the AMIs that have tags.
func (c *Cloud) Search(ctx context.Context, region string, tags map[string]string) ([]ami.Image, error) {
	return c.read(ctx, "Search", region, func(image *ami.Image) bool {
		for key, value := range tags {
			if image.Tags[key] != value {
				return false
			}
		}
		return true
	})
}

// Describe returns the AMIs among ids.
func (c *Cloud) Describe(ctx context.Context, region string, ids []string) ([]ami.Image, error) {
	return c.read(ctx, "Describe", region, func(image *ami.Image) bool { return slices.Contains(ids, image.ID) })
}

// Tag sets tags, and refuses a value that EC2 would.
func (c *Cloud) Tag(ctx context.Context, region, id string, tags map[string]string) error {
	const maxValue = 256
	if err := c.enter(ctx, "Tag", region, id); err != nil {
		return err
	}
	for key, value := range tags {
		if len(value) > maxValue {
			return fmt.Errorf("the value of tag %s is longer than %d characters", key, maxValue)
		}
	}
	maps.Copy(c.Image(id).Tags, tags)
	return nil
}

// Untag removes a tag.
func (c *Cloud) Untag(ctx context.Context, region, id, key string) error {
	if err := c.enter(ctx, "Untag", region, id); err != nil {
		return err
	}
	delete(c.Image(id).Tags, key)
	return nil
}

// Users returns UsedBy.
func (c *Cloud) Users(ctx context.Context, region string) (map[string]string, error) {
	return c.UsedBy, c.enter(ctx, "Users", region, "")
}

// Shared looks id up in SharedIDs.
func (c *Cloud) Shared(ctx context.Context, region, id string) (bool, error) {
	return c.SharedIDs[id], c.enter(ctx, "Shared", region, id)
}

// Delete removes an AMI.
func (c *Cloud) Delete(ctx context.Context, image ami.Image) error {
	if err := c.enter(ctx, "Delete", image.Region, image.ID); err != nil {
		return err
	}
	c.Images = slices.DeleteFunc(c.Images, func(known *ami.Image) bool { return known.ID == image.ID })
	return nil
}

// Reference looks id up in References.
func (c *Cloud) Reference(ctx context.Context, region, id string) (string, error) {
	return c.References[id], c.enter(ctx, "Reference", region, id)
}

// Base returns BaseImage.
func (c *Cloud) Base(ctx context.Context, region string, _ ami.Query) (ami.Image, error) {
	return c.BaseImage, c.enter(ctx, "Base", region, "")
}

// Parameter looks one up in Parameters.
func (c *Cloud) Parameter(ctx context.Context, region, name string) (ami.Parameter, error) {
	err := c.enter(ctx, "Parameter", region, "")
	return cmp.Or(c.Parameters[region+" "+name], ami.Parameter{Name: name, DataType: ami.ImageDataType}), err
}

// PutParameter sets one.
func (c *Cloud) PutParameter(ctx context.Context, region string, parameter ami.Parameter) error {
	if err := c.enter(ctx, "PutParameter", region, ""); err != nil {
		return err
	}
	if c.Parameters == nil {
		c.Parameters = map[string]ami.Parameter{}
	}
	c.Parameters[region+" "+parameter.Name] = parameter
	return nil
}
