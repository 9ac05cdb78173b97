package ami

import (
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
)

// NewImpatientClient returns a Client that retries without pausing.
func NewImpatientClient() *Client {
	return &Client{backoff: retry.BackoffDelayerFunc(func(int, error) (time.Duration, error) { return 0, nil })}
}
