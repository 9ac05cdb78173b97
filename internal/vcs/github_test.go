package vcs

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/google/go-github/v93/github"

	"pipeline-gen/internal/testkit"
)

func TestGitHubIsAskedForTheVersionThatNamesTheMergeCommit(t *testing.T) {
	asked := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { asked <- r.Header.Get("X-GitHub-Api-Version") }))
	defer server.Close()
	host, err := newGitHub(Repository{APIURL: server.URL + "/api/v3/", Path: "acme/ops"}, "token")
	testkit.Must(t, err)
	// The option stands for a release of the library that has a newer default.
	client := host.(gitHub).client
	request, err := client.NewRequest(t.Context(), http.MethodGet, "user", nil, github.WithVersion("2026-03-10"))
	testkit.Must(t, err)
	_, err = client.Do(request, nil)
	testkit.Must(t, err)
	if version := <-asked; version != "2022-11-28" {
		t.Errorf("it asked for %s", version)
	}
}
