package vcs

import (
	"fmt"
	"strings"
	"testing"

	"pipeline-gen/internal/config"
)

func TestLocate(t *testing.T) {
	for _, test := range []struct{ remote, provider, apiURL, repository, want string }{
		{remote: "git@github.com:acme/ops.git", want: "{GitHub https://api.github.com/ acme/ops}"},
		{remote: "git@github.com-work:acme/ops.git", provider: "github", want: "{GitHub https://api.github.com/ acme/ops}"},
		{remote: "https://acme.ghe.com/acme/ops", want: "{GitHub https://api.acme.ghe.com/ acme/ops}"},
		{remote: "ssh://git@git.example:2222/acme/ops.git", provider: "github_enterprise", want: "{GitHub https://git.example/api/v3/ acme/ops}"},
		{remote: "https://me:secret@gitlab.com/acme/infra/ops.git", want: "{GitLab https://gitlab.com/api/v4/ acme/infra/ops}"},
		{remote: "https://git.example:8443/acme/ops.git", provider: "gitlab_ee", want: "{GitLab https://git.example:8443/api/v4/ acme/ops}"},
		{remote: "/mirror/ops.git", apiURL: "https://git.example/lab/api/v4", repository: "a/b", want: "{GitLab https://git.example/lab/api/v4/ a/b}"},
		{remote: "https://me:secret@bitbucket.org/acme/ops.git", provider: "bitbucket", want: "bitbucket.org is not known to be either"},
		{remote: "git@gitlab.com-work:acme/ops.git", want: "set `pull_requests.api_url`"},
		{remote: "file:///mirror/ops.git", provider: "github", want: "origin is not known to be either"},
		{remote: "git@github.com:ops.git", want: "Set `pull_requests.repository`"},
		{remote: "git@github.com:acme/ops.git", apiURL: "http://git.example/api/v3/", want: "would travel in clear"},
		{remote: "git@github.com:acme/ops.git", apiURL: "https://git.example/", want: "Write https://HOST/api/v3/"},
	} {
		repo, err := Locate(config.PullRequests{APIURL: test.apiURL, Repository: test.repository}, test.remote, test.provider)
		got := fmt.Sprint(repo)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, test.want) || strings.Contains(got, "secret") {
			t.Errorf("%+v gave %s", test, got)
		}
	}
}
