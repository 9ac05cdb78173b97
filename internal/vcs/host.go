package vcs

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// ErrNoToken reports that the host cannot be asked.
var ErrNoToken = errors.New(TokenVariable + " is not set.\nGive it to this step as a secret: a GitHub token with the permission Pull requests: write, or a GitLab token with the scope api")

// Host is one repository's pull requests.
type Host struct {
	Repository
	api api
}

// api is what differs between the hosts.
type api interface {
	user(ctx context.Context) (string, error)
	// readRepository fails unless the token can see the repository's pull requests.
	readRepository(ctx context.Context) error
	comments(ctx context.Context, number int) ([]posted, error)
	create(ctx context.Context, number int, body string) error
	edit(ctx context.Context, number int, id int64, body string) error
	pullRequest(ctx context.Context, number int) (PullRequest, error)
	pullRequestsWith(ctx context.Context, commit string) ([]PullRequest, error)
	// verdicts returns each reviewer's last verdict.
	verdicts(ctx context.Context, request PullRequest) ([]verdict, error)
	mayWrite(ctx context.Context, reviewer verdict) (bool, error)
}

// Open returns a repository's host. It makes no request, so it does not check the token.
func Open(repo Repository, token string) (host *Host, err error) {
	if token = strings.TrimSpace(token); token == "" {
		return nil, ErrNoToken
	}
	host = &Host{Repository: repo}
	if repo.Kind == GitHub {
		host.api, err = newGitHub(repo, token)
	} else {
		host.api, err = newGitLab(repo, token)
	}
	return host, err
}

// Check returns the token's user. It fails unless the token can read the repository's pull requests.
func (h *Host) Check(ctx context.Context) (user string, err error) {
	if err = h.api.readRepository(ctx); err == nil {
		user, err = h.api.user(ctx)
	}
	return user, h.explain("reading the pull requests", err)
}

// PullRequest is a pull request, or GitLab's merge request.
type PullRequest struct {
	Number int
	Author string
	// Head is its last commit, and Target the branch that it joins.
	Head, Target string
	Fork         bool
	Merged       bool
	MergedAt     time.Time
	// MergedAs is the commit that the merge left at the tip of Target.
	MergedAs string
}

// PullRequest returns one by its number.
func (h *Host) PullRequest(ctx context.Context, number int) (PullRequest, error) {
	request, err := h.api.pullRequest(ctx, number)
	return request, h.explain(fmt.Sprint("reading pull request ", number), err)
}

// Merged returns the pull request that brought a commit to a branch. It is nil unless there is exactly one.
func (h *Host) Merged(ctx context.Context, commit, branch string) (*PullRequest, error) {
	requests, err := h.api.pullRequestsWith(ctx, commit)
	requests = slices.DeleteFunc(requests, func(r PullRequest) bool { return !r.Merged || r.Target != branch })
	if err != nil || len(requests) != 1 {
		return nil, h.explain(fmt.Sprintf("finding the pull request of commit %.12s", commit), err)
	}
	return &requests[0], nil
}

// verdict is one person's last word on a pull request.
type verdict struct {
	user   string
	userID int64
	at     time.Time
	// A verdict that neither approves nor objects was dismissed.
	approves, objects bool
	// current says that it was given on the last commit.
	current bool
}

// Approvers returns those who approved a merged pull request at its last commit, are not its author
// and may write to the repository. It returns none while a reviewer still asks for changes.
func (h *Host) Approvers(ctx context.Context, request PullRequest) (names []string, _ error) {
	activity := fmt.Sprint("reading the reviews of pull request ", request.Number)
	verdicts, err := h.api.verdicts(ctx, request)
	if err != nil || slices.ContainsFunc(verdicts, func(v verdict) bool { return v.objects }) {
		return nil, h.explain(activity, err)
	}
	for _, v := range verdicts {
		if !v.approves || !v.current || strings.EqualFold(v.user, request.Author) || v.at.After(request.MergedAt) {
			continue
		}
		// The host answers 404 for someone who is not a member.
		writes, err := h.api.mayWrite(ctx, v)
		if err != nil && !hasStatus(err, http.StatusNotFound) {
			return nil, h.explain(activity, err)
		}
		if writes {
			names = append(names, v.user)
		}
	}
	slices.Sort(names)
	return names, nil
}

const perPage = 100

// allPages fails rather than return a part of a list. get returns the next page's number, or 0.
func allPages[T any](get func(page int) ([]T, int, error)) (all []T, _ error) {
	const maxPages = 30
	for page, read := 1, 0; page != 0; read++ {
		if read == maxPages {
			return nil, fmt.Errorf("there are more than %d", maxPages*perPage)
		}
		items, next, err := get(page)
		if err != nil {
			return nil, err
		}
		all, page = append(all, items...), next
	}
	return all, nil
}
