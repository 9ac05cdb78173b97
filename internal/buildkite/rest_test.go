package buildkite

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	api "github.com/buildkite/go-buildkite/v3/buildkite"
	"github.com/google/go-cmp/cmp"
)

// inMemory answers without a socket, so that a test can run on synctest's clock, where waits take no time.
type inMemory http.HandlerFunc

func (handler inMemory) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	handler(recorder, request)
	if err := request.Context().Err(); err != nil {
		return nil, err
	}
	response := recorder.Result()
	response.Request = request
	return response, nil
}

func clientOf(t *testing.T, timeout string, handler inMemory) *Client {
	t.Helper()
	env := map[string]string{TokenVariable: "secret\n", "BUILDKITE_REST_API_ENDPOINT": "http://127.0.0.1/proxy", "PIPELINE_GEN_API_TIMEOUT": timeout}
	client, err := NewClient(func(name string) string { return env[name] }, "acme", "ops", io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	client.retry.transport = handler
	return client
}

func TestBuildsAsksAsTypedAndSurvivesOddFields(t *testing.T) {
	client := clientOf(t, "", func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if r.URL.Path != "/proxy/v2/organizations/acme/pipelines/ops/builds" || r.Header.Get("Authorization") != "Bearer secret" ||
			query.Get("branch") != "a&b=#c" || query.Get("meta_data[k:1]") != "true" || query.Get("exclude_jobs") != "true" {
			t.Errorf("it asked for %s", r.URL)
		}
		w.Header().Set("Link", `<http://localhost/?page=2>; rel="next"`)
		fmt.Fprint(w, `[{"number":2,"author":"a string","tag":null,"pull_request":{},"rebuilt_from":{"number":1},"env":[],"meta_data":{"a":"b","n":1}}]`)
	})
	builds, more, err := client.Builds(t.Context(), Query{Branch: "a&b=#c", MetaDataKey: "k:1", MetaDataValue: "true", Page: 1, PerPage: 5})
	want := []Build{{Number: 2, RebuiltFrom: api.RebuiltFrom{Number: 1}, Env: Strings{}, MetaData: Strings{"a": "b"}}}
	if diff := cmp.Diff(want, builds); diff != "" || !more || err != nil {
		t.Errorf("more is %v, the error %v: %s", more, err, diff)
	}
}

func TestAWaitFollowsTheLimitThatIsUsedUp(t *testing.T) {
	for _, header := range []map[string]string{
		{"RateLimit-Remaining": "150", "RateLimit-Reset": "59", "RateLimit-User-Remaining": "0", "RateLimit-User-Reset": "20"},
		{"Retry-After": "20"},
	} {
		synctest.Test(t, func(t *testing.T) {
			start, requests := time.Now(), 0
			build, err := clientOf(t, "", func(w http.ResponseWriter, _ *http.Request) {
				if requests++; requests > 1 {
					fmt.Fprint(w, `{"number":1}`)
					return
				}
				for name, value := range header {
					w.Header().Set(name, value)
				}
				w.WriteHeader(http.StatusTooManyRequests)
			}).Build(t.Context(), 1)
			if took := time.Since(start); err != nil || build.Number != 1 || took < 20*time.Second || took > 25*time.Second {
				t.Errorf("%v: got build %d and %v after %s", header, build.Number, err, took)
			}
		})
	}
}

func answering(status int) inMemory {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }
}

func TestRetriesAreBounded(t *testing.T) {
	silent := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	for _, test := range []struct {
		name, timeout, want string
		answer              inMemory
		least, most         int
		within              time.Duration
	}{
		{"a bad token", "", "read_builds", answering(401), 1, 1, 0},
		{"a server's fault", "", "500 Internal Server Error (tried 4 times)", answering(500), 4, 4, 3 * time.Second},
		{"no JSON", "", "invalid character", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") }, 4, 4, 3 * time.Second},
		{"an endless limit", "15m", "rate limit is used up", answering(429), 25, 40, 15 * time.Minute},
		{"no answer", "", "(tried 4 times)", silent, 4, 4, 123 * time.Second},
		{"no answer, with a timeout", "400ms", "PIPELINE_GEN_API_TIMEOUT", silent, 2, 2, 600 * time.Millisecond},
	} {
		synctest.Test(t, func(t *testing.T) {
			start, n := time.Now(), 0
			_, err := clientOf(t, test.timeout, func(w http.ResponseWriter, r *http.Request) {
				n++
				test.answer(w, r)
			}).Build(t.Context(), 1)
			took := time.Since(start)
			if err == nil || !strings.Contains(err.Error(), test.want) || n < test.least || n > test.most || took > test.within {
				t.Errorf("%s: got %v after %d requests and %s", test.name, err, n, took)
			}
		})
	}
}

// go-buildkite's services take no context, and would retry a 429 for 15 minutes.
func TestTheContextEndsAServicesWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := clientOf(t, "", answering(429)).Scopes(ctx)
		if took := time.Since(start); !errors.Is(err, context.DeadlineExceeded) || took != time.Minute {
			t.Errorf("got %v after %s", err, took)
		}
	})
}

func TestQueuesAreReadFromEveryPage(t *testing.T) {
	queues, err := clientOf(t, "", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("page") == "1" {
			w.Header().Set("Link", `<http://127.0.0.1/?page=2>; rel="next"`)
			fmt.Fprint(w, `[{"meta_data":["os=linux","queue=deploy"]}]`)
			return
		}
		fmt.Fprint(w, `[{"meta_data":[]}]`)
	}).Queues(t.Context())
	if diff := cmp.Diff(map[string]bool{"deploy": true, "default": true}, queues); diff != "" || err != nil {
		t.Errorf("got %v: %s", err, diff)
	}
}

func TestAThousandJobsShareFiftyRequestsAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		start, served, refusals := time.Now(), map[time.Duration]int{}, 0
		arrivals := map[time.Time]bool{}
		client := clientOf(t, "", func(w http.ResponseWriter, _ *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			elapsed := time.Since(start)
			arrivals[time.Now()] = true
			if window := elapsed / time.Minute; served[window] < 50 {
				served[window]++
				fmt.Fprint(w, "{}")
				return
			}
			refusals++
			w.Header().Set("RateLimit-User-Reset", fmt.Sprint(int((time.Minute-elapsed%time.Minute)/time.Second)+1))
			w.WriteHeader(http.StatusTooManyRequests)
		})
		var jobs sync.WaitGroup
		for range 1000 {
			jobs.Go(func() {
				// A stack's plan asks once, and its apply twice.
				for range 3 {
					if _, err := client.Build(t.Context(), 1); err != nil {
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
