package bkserver

import (
	"encoding/json"
	"net/http"
	"slices"
	"testing"
	"time"

	"pipeline-gen/internal/testkit"
	"pipeline-gen/internal/testkit/fakebk"
)

const buildsPath = "/v2/organizations/acme/pipelines/ops/builds"

type answer struct {
	status  int
	header  http.Header
	numbers []int
}

func get(t *testing.T, server *Server, path string) answer {
	t.Helper()
	request, err := http.NewRequest(http.MethodGet, server.URL+path, nil)
	testkit.Must(t, err)
	request.Header.Set("Authorization", "Bearer "+APIToken)
	response, err := http.DefaultClient.Do(request)
	testkit.Must(t, err)
	defer response.Body.Close()
	got := answer{status: response.StatusCode, header: response.Header}
	if got.status == http.StatusOK {
		var builds []struct{ Number int }
		testkit.Must(t, json.NewDecoder(response.Body).Decode(&builds))
		for _, build := range builds {
			got.numbers = append(got.numbers, build.Number)
		}
	}
	return got
}

func TestBuildsAreFilteredAndPagedNewestFirst(t *testing.T) {
	model := fakebk.New(fakebk.Step{})
	for _, branch := range []string{"main", "fix/a", "main", "main"} {
		model.CreateBuild(fakebk.Trigger{Branch: branch})
	}
	testkit.Must(t, model.Build(3).SetMetaData("a:b", "1"))
	server := Start(t, model)
	for query, want := range map[string][]int{
		"branch=main":                   {4, 3, 1},
		"branch[]=fix/*":                {2},
		"meta_data[a:b]=1":              {3},
		"branch=main&per_page=2":        {4, 3},
		"branch=main&per_page=2&page=2": {1},
	} {
		got := get(t, server, buildsPath+"?"+query)
		if hasNext := got.header.Get("Link") != ""; !slices.Equal(got.numbers, want) || hasNext != (len(want) == 2) {
			t.Errorf("%s gave %+v, want %v", query, got, want)
		}
	}
}

func TestFaultsScopesAndTheRateLimit(t *testing.T) {
	server := Start(t, fakebk.New())
	server.RateLimit = 3
	server.Inject(Fault{Match: REST, Status: 500, After: 1, Times: 1})
	var statuses []int
	var last answer
	for _, path := range []string{buildsPath, buildsPath, buildsPath, "/v2/organizations/acme/agents", buildsPath} {
		last = get(t, server, path)
		statuses = append(statuses, last.status)
	}
	if want := []int{200, 500, 200, 403, 429}; !slices.Equal(statuses, want) || len(server.Requests(REST)) != 5 {
		t.Errorf("got %v from %v, want %v", statuses, server.Requests(REST), want)
	}
	if last.header.Get("RateLimit-User-Remaining") != "0" || last.header.Get("RateLimit-User-Reset") == "" {
		t.Errorf("the 429 has headers %v", last.header)
	}
}

func TestAHungRequestEndsWhenItsClientGivesUp(t *testing.T) {
	server := Start(t, fakebk.New())
	server.Inject(Fault{Match: REST, Status: Hang})
	if response, err := (&http.Client{Timeout: 50 * time.Millisecond}).Get(server.URL + buildsPath); err == nil {
		defer response.Body.Close()
		t.Errorf("it answered %s", response.Status)
	}
	server.ClearFaults()
	if got := get(t, server, buildsPath); got.status != http.StatusOK {
		t.Errorf("afterwards it answered %d", got.status)
	}
}
