package buildkite

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"pipeline-gen/internal/host"
)

const (
	maxFailures    = 4
	requestTimeout = 30 * time.Second
	firstBackoff   = 250 * time.Millisecond
	maxBackoff     = 30 * time.Second
	// unlimited is the default patience. How long a rate limit lasts depends on how many jobs share it,
	// and a job has its step's timeout anyway.
	unlimited = time.Duration(math.MaxInt64)
)

// throttled is a 429, with how long its headers say to wait.
type throttled struct {
	reset time.Duration
}

func (*throttled) Error() string { return "its rate limit is used up" }

// throttleAsError takes 429s away from go-buildkite, which would retry them
// for 15 minutes without regard to the reset headers or the context.
type throttleAsError struct {
	next http.RoundTripper
}

func (t throttleAsError) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusTooManyRequests {
		return response, err
	}
	defer response.Body.Close()
	return nil, &throttled{resetAfter(response.Header)}
}

// resetAfter returns when every limit that is used up will have reset.
func resetAfter(header http.Header) time.Duration {
	seconds, _ := strconv.Atoi(header.Get("Retry-After"))
	for _, limit := range []string{"RateLimit-", "RateLimit-User-"} {
		if remaining, _ := strconv.Atoi(header.Get(limit + "Remaining")); remaining <= 0 {
			reset, _ := strconv.Atoi(header.Get(limit + "Reset"))
			seconds = max(seconds, reset)
		}
	}
	return time.Duration(min(seconds, 3600)) * time.Second
}

// retrier waits out rate limits for as long as its patience lasts, and tries a few times after other faults.
type retrier struct {
	patience time.Duration
	log      io.Writer
	sleep    func(context.Context, time.Duration) error
}

func newRetrier(patience time.Duration, log io.Writer) retrier {
	return retrier{patience, log, host.Sleep}
}

func (r retrier) do(ctx context.Context, request func(context.Context) error) error {
	var waited time.Duration
	failures := 0
	for backoff := firstBackoff; ; backoff = min(2*backoff, maxBackoff) {
		bounded, cancel := context.WithTimeout(ctx, min(requestTimeout, r.patience/maxFailures))
		err := request(bounded)
		cancel()

		wait := backoff
		var limit *throttled
		var status *StatusError
		switch {
		case err == nil, ctx.Err() != nil, errors.As(err, &status) && status.Code < 500:
			return err
		case errors.As(err, &limit):
			err, wait = limit, max(wait, limit.reset)
		default:
			if failures++; failures == maxFailures {
				return fmt.Errorf("%w (tried %d times)", err, failures)
			}
		}
		// Jitter keeps jobs that were refused together from returning together.
		wait += rand.N(wait / 4)
		if waited += wait; waited > r.patience {
			return fmt.Errorf("%w, and waiting would pass PIPELINE_GEN_API_TIMEOUT (%s)", err, r.patience)
		}
		fmt.Fprintf(r.log, "Buildkite's API: %v. Trying again in %s.\n", err, wait.Round(100*time.Millisecond))
		if err := r.sleep(ctx, wait); err != nil {
			return err
		}
	}
}
