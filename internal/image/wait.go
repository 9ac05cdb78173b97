package image

import (
	"context"
	"errors"
	"fmt"
	"time"

	"pipeline-gen/internal/ami"
	"pipeline-gen/internal/record"
)

const (
	// visibilityWait is how long EC2 gets to show a write.
	visibilityWait = 3 * time.Minute
	// pendingWait is how long a new AMI gets to become available.
	pendingWait  = time.Hour
	longestPause = 15 * time.Second
)

var errStillWaiting = errors.New("gave up waiting")

// await calls done until it reports true or fails, pausing for at most limit in all.
func (s *Service) await(ctx context.Context, limit time.Duration, what string, done func() (bool, error)) error {
	pause := time.Second
	for waited := time.Duration(0); ; {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if waited >= limit {
			return fmt.Errorf("%w for %s after %s", errStillWaiting, what, limit)
		}
		s.logf("Waiting for %s", what)
		if err := s.Sleep(ctx, pause); err != nil {
			return err
		}
		waited += pause
		pause = min(2*pause, longestPause)
	}
}

// tag tags one AMI, which EC2 may not know yet.
func (s *Service) tag(ctx context.Context, member record.AMI, tags map[string]string) error {
	err := s.await(ctx, visibilityWait, "EC2 to know "+member.ID, func() (bool, error) {
		err := s.Cloud.Tag(ctx, member.Region, member.ID, tags)
		if errors.Is(err, ami.ErrNotFound) {
			return false, nil
		}
		return true, err
	})
	if errors.Is(err, errStillWaiting) {
		return fmt.Errorf("%w.\nCheck that it still exists in %s, and that Packer and pipeline-gen use the same AWS account", err, member.Region)
	} else if err != nil {
		return fmt.Errorf("tagging %s: %w", member.ID, err)
	}
	return nil
}

// untag removes a tag from an AMI, which may be gone.
func (s *Service) untag(ctx context.Context, member record.AMI, key string) error {
	if err := s.Cloud.Untag(ctx, member.Region, member.ID, key); err != nil && !errors.Is(err, ami.ErrNotFound) {
		return fmt.Errorf("removing the tag %s from %s: %w", key, member.ID, err)
	}
	return nil
}

// tagAll gives each of amis the same tags, and stops at the first failure.
func (s *Service) tagAll(ctx context.Context, amis []record.AMI, tags map[string]string) error {
	for _, member := range amis {
		if err := s.tag(ctx, member, tags); err != nil {
			return err
		}
	}
	return nil
}
