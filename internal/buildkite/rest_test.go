package buildkite

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pipeline-gen/internal/host"

	"github.com/google/go-cmp/cmp"
)

// clientOf returns a client that does not really sleep, and the waits that it asked for.
func clientOf(t *testing.T, timeout string, handler http.HandlerFunc) (*Client, *[]time.Duration) {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	env := map[string]string{TokenVariable: "secret\n", "BUILDKITE_REST_API_ENDPOINT": server.URL + "/proxy", "PIPELINE_GEN_API_TIMEOUT": timeout}
	client, err := NewClient(func(name string) string { return env[name] }, "acme", "ops", io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	var waits []time.Duration
	client.retry.sleep = func(_ context.Context, wait time.Duration) error {
		waits = append(waits, wait)
		return nil
	}
	return client, &waits
}

func TestBuildsAsksAsTypedAndSurvivesOddFields(t *testing.T) {
	client, _ := clientOf(t, "", func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if r.URL.Path != "/proxy/v2/organizations/acme/pipelines/ops/builds" || r.Header.Get("Authorization") != "Bearer secret" ||
			query.Get("branch") != "a&b=#c" || query.Get("meta_data[k:1]") != "true" || query.Get("exclude_jobs") != "true" {
			t.Errorf("it asked for %s", r.URL)
		}
		w.Header().Set("Link", `<http://localhost/?page=2>; rel="next"`)
		fmt.Fprint(w, `[{"number":2,"author":"a string","tag":null,"pull_request":{},"rebuilt_from":{"number":1},"env":[],"meta_data":{"a":"b","n":1}}]`)
	})
	builds, more, err := client.Builds(t.Context(), Query{Branch: "a&b=#c", MetaDataKey: "k:1", MetaDataValue: "true", Page: 1, PerPage: 5})
	want := []Build{{Number: 2, RebuiltFrom: true, Env: Strings{}, MetaData: Strings{"a": "b"}}}
	if diff := cmp.Diff(want, builds); diff != "" || !more || err != nil {
		t.Errorf("more is %v, the error %v: %s", more, err, diff)
	}
}

func TestAWaitFollowsTheLimitThatIsUsedUp(t *testing.T) {
	var requests atomic.Int32
	client, waits := clientOf(t, "", func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) > 1 {
			fmt.Fprint(w, `{"number":1}`)
			return
		}
		for name, value := range map[string]string{"Remaining": "150", "Reset": "59", "User-Remaining": "0", "User-Reset": "20"} {
			w.Header().Set("RateLimit-"+name, value)
		}
		w.WriteHeader(http.StatusTooManyRequests)
	})
	build, err := client.Build(t.Context(), 1)
	if err != nil || build.Number != 1 || len(*waits) != 1 || (*waits)[0] < 20*time.Second || (*waits)[0] > 25*time.Second {
		t.Errorf("got build %d and %v after the waits %v", build.Number, err, *waits)
	}
}

func TestRetriesAreBounded(t *testing.T) {
	for _, test := range []struct {
		name, timeout, want string
		answer              func(http.ResponseWriter, *http.Request)
		least, most         int32
	}{
		{"a bad token", "", "read_builds", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(401) }, 1, 1},
		{"a server's fault", "", "500 Internal Server Error (tried 4 times)", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(500) }, 4, 4},
		{"no JSON", "", "invalid character", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") }, 4, 4},
		{"an endless limit", "15m", "rate limit is used up", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(429) }, 25, 40},
		{"no answer", "400ms", "deadline exceeded", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, 0, 4},
	} {
		t.Run(test.name, func(t *testing.T) {
			var requests atomic.Int32
			client, _ := clientOf(t, test.timeout, func(w http.ResponseWriter, r *http.Request) {
				requests.Add(1)
				test.answer(w, r)
			})
			_, err := client.Build(t.Context(), 1)
			if n := requests.Load(); err == nil || !strings.Contains(err.Error(), test.want) || n < test.least || n > test.most {
				t.Errorf("got %v after %d requests", err, n)
			}
		})
	}
}

// The clock is synctest's, so the hour passes at once.
func TestAThousandJobsShareFiftyRequestsAMinute(t *testing.T) {
	client, _ := clientOf(t, "", nil)
	client.retry.sleep = host.Sleep
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		start, served, refusals := time.Now(), map[time.Duration]int{}, 0
		arrivals := map[time.Time]bool{}
		request := func(context.Context) error {
			mu.Lock()
			defer mu.Unlock()
			elapsed := time.Since(start)
			arrivals[time.Now()] = true
			if window := elapsed / time.Minute; served[window] < 50 {
				served[window]++
				return nil
			}
			refusals++
			return &throttled{(time.Minute - elapsed%time.Minute).Truncate(time.Second) + time.Second}
		}
		var jobs sync.WaitGroup
		for range 1000 {
			jobs.Go(func() {
				// A stack's plan asks once, and its apply twice.
				for range 3 {
					if err := client.retry.do(t.Context(), request); err != nil {
						t.Error(err)
					}
				}
			})
		}
		jobs.Wait()
		if took := time.Since(start); took > 61*time.Minute {
			t.Errorf("3,000 requests took %s", took)
		}
		if refusals > 1000*60 || len(arrivals) < 1000 {
			t.Errorf("%d requests were refused, and they came at only %d different times", refusals, len(arrivals))
		}
	})
}

func TestBranchFilters(t *testing.T) {
	for filter, want := range map[string]bool{"": true, "!main": false, "!master": true, "feature/*": false, "m* !dev": true, "* !ma*": false} {
		if got := branchFilterMatches(filter, "main"); got != want {
			t.Errorf("%q on main gave %v", filter, got)
		}
	}
}
