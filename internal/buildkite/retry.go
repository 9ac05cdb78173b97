package buildkite

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/hashicorp/go-retryablehttp"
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

var errRateLimited = errors.New("its rate limit is used up")

// retryPolicy waits out rate limits for as long as its patience lasts, and tries a few times after other faults.
type retryPolicy struct {
	patience  time.Duration
	log       io.Writer
	transport http.RoundTripper
}

// attempts is the transport of one request, which go-retryablehttp repeats. It never returns a 429, because
// go-buildkite would retry that for 15 minutes without regard to the reset headers or the context.
type attempts struct {
	retryPolicy
	ctx context.Context

	failures int
	// backoff is the least wait before the next try, wait is the one that was chosen, and waited is the sum of those.
	backoff, wait, waited time.Duration
}

func (a *attempts) RoundTrip(request *http.Request) (*http.Response, error) {
	retrying := retryablehttp.RoundTripper{Client: &retryablehttp.Client{
		HTTPClient:   &http.Client{Transport: a.transport, Timeout: min(requestTimeout, a.patience/maxFailures)},
		RetryMax:     math.MaxInt,
		CheckRetry:   a.shouldRetry,
		Backoff:      func(_, _ time.Duration, _ int, _ *http.Response) time.Duration { return a.wait },
		ErrorHandler: func(_ *http.Response, err error, _ int) (*http.Response, error) { return nil, err },
	}}
	return retrying.RoundTrip(request.WithContext(a.ctx))
}

// shouldRetry judges one try. If there is to be another, it chooses the wait before it.
func (a *attempts) shouldRetry(ctx context.Context, response *http.Response, err error) (bool, error) {
	if err == nil {
		err = faultOf(response)
	}
	a.backoff = min(max(2*a.backoff, firstBackoff), maxBackoff)
	a.wait = a.backoff
	switch {
	case err == nil, ctx.Err() != nil:
		return false, err
	case errors.Is(err, errRateLimited):
		a.wait = max(a.wait, resetAfter(response.Header))
	default:
		if a.failures++; a.failures == maxFailures {
			return false, fmt.Errorf("%w (tried %d times)", err, a.failures)
		}
	}
	// Jitter keeps jobs that were refused together from returning together.
	a.wait += rand.N(a.wait / 4)
	if a.waited += a.wait; a.waited > a.patience {
		return false, fmt.Errorf("%w, and waiting would pass PIPELINE_GEN_API_TIMEOUT (%s)", err, a.patience)
	}
	fmt.Fprintf(a.log, "Buildkite's API: %v. Trying again in %s.\n", err, a.wait.Round(100*time.Millisecond))
	return true, nil
}

// faultOf returns what is wrong with an answer, if another try could mend it. It reads
// the body into memory, so that one which is cut short or garbled counts as a fault too.
func faultOf(response *http.Response) error {
	body, err := io.ReadAll(response.Body)
	_ = response.Body.Close()
	response.Body = io.NopCloser(bytes.NewReader(body))
	switch code := response.StatusCode; {
	case code == http.StatusTooManyRequests:
		return errRateLimited
	case code >= http.StatusInternalServerError:
		return &StatusError{Code: code}
	case code >= http.StatusMultipleChoices:
		return nil
	case err != nil:
		return err
	}
	return json.Unmarshal(body, new(json.RawMessage))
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
