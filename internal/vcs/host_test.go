package vcs

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/testkit/vcsserver"
)

type fixture struct {
	*vcsserver.Server
	t       *testing.T
	host    *Host
	request *vcsserver.PullRequest
}

func onBothHosts(t *testing.T, test func(f fixture)) {
	t.Helper()
	t.Parallel()
	for name, start := range map[string]func(testing.TB) *vcsserver.Server{"GitHub": vcsserver.GitHub, "GitLab": vcsserver.GitLab} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := fixture{Server: start(t), t: t, request: &vcsserver.PullRequest{Author: "ada", Head: "head"}}
			f.PullRequests[7] = f.request
			repo, err := Locate(config.PullRequests{APIURL: f.APIURL, Repository: vcsserver.Repository}, "", "")
			if err == nil {
				f.host, err = Open(repo, vcsserver.Token)
			}
			if err != nil {
				t.Fatal(err)
			}
			test(f)
		})
	}
}

func saying(build int, text string) Comment {
	return Comment{ID: "ops", Build: build, Body: func(int) string { return text }}
}

// post returns how many requests it took.
func (f fixture) post(comment Comment, want Outcome) (requests int) {
	f.t.Helper()
	f.Do(func() { f.Requests = nil })
	if got, err := f.host.Post(f.t.Context(), 7, comment); got != want || err != nil {
		f.t.Fatalf("got %q, %v; want %q", got, err, want)
	}
	f.Do(func() { requests = len(f.Requests) })
	return requests
}

func (f fixture) wantTexts(want ...string) {
	f.t.Helper()
	if got := f.Bodies(7); !slices.EqualFunc(got, want, strings.HasSuffix) {
		f.t.Fatalf("the comments are %q, want %q", got, want)
	}
}

func (f fixture) inject(faults ...vcsserver.Fault) {
	f.Do(func() { f.Faults, f.Requests = faults, nil })
}

func TestOneCommentIsEditedInPlaceAndNeverByAnOlderBuild(t *testing.T) {
	onBothHosts(t, func(f fixture) {
		f.App = true
		if created, edited := f.post(saying(9, "first"), Created), f.post(saying(10, "second"), Edited); created != 2 || edited > 4 {
			f.t.Errorf("posting took %d requests, and editing %d", created, edited)
		}
		f.post(saying(10, "second"), Unchanged)
		f.post(saying(9, "late"), Overtaken)
		other := saying(1, "other project")
		other.ID = "ops2"
		f.post(other, Created)
		f.wantTexts("second", "other project")
	})
}

func TestAPastedMarkerIsNotOursEvenPagesBefore(t *testing.T) {
	onBothHosts(t, func(f fixture) {
		for i := range 250 {
			f.request.Comments = append(f.request.Comments, vcsserver.Comment{ID: 1000 + i, Author: "eve", Body: fmt.Sprintf(markerFormat, "ops", 999)})
		}
		f.post(saying(1, "first"), Created)
		f.post(saying(2, "second"), Edited)
		f.wantTexts("second")
	})
}

func TestNothingToSayOnlyCorrects(t *testing.T) {
	onBothHosts(t, func(f fixture) {
		nothing := saying(3, "nothing")
		nothing.OnlyCorrects = true
		f.post(nothing, Needless)
		f.wantTexts()
		f.post(saying(2, "something"), Created)
		f.post(nothing, Edited)
		f.wantTexts("nothing")
	})
}

func TestABodyOfTheOfferedSizeIsTaken(t *testing.T) {
	onBothHosts(t, func(f fixture) {
		f.post(Comment{ID: "ops", Build: 1, Body: func(limit int) string { return strings.Repeat("x", limit) }}, Created)
	})
}

func TestALostReplyMakesNoSecondComment(t *testing.T) {
	onBothHosts(t, func(f fixture) {
		f.inject(vcsserver.Fault{Method: http.MethodPost, LoseReply: true})
		f.post(saying(1, "once"), Unchanged)
		f.wantTexts("once")
	})
}

func TestBriefFaultsAreWaitedOut(t *testing.T) {
	onBothHosts(t, func(f fixture) {
		soon := map[string]string{"Retry-After": "1"}
		f.inject(vcsserver.Fault{Status: 502}, vcsserver.Fault{Status: 403, Header: soon}, vcsserver.Fault{Method: http.MethodPost, Status: 429, Header: soon})
		start := time.Now()
		f.post(saying(1, "at last"), Created)
		if took := time.Since(start); took < 2*time.Second {
			f.t.Errorf("Retry-After was not obeyed: it took %s", took)
		}
		f.wantTexts("at last")
	})
}

func TestLastingFaultsNameTheirCauseAfterFewRequests(t *testing.T) {
	onBothHosts(t, func(f fixture) {
		// This leaves no time to wait out a limit of a minute.
		ctx, cancel := context.WithTimeout(f.t.Context(), maxWait)
		defer cancel()
		usedUp := map[string]string{"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": fmt.Sprint(time.Now().Add(time.Hour).Unix())}
		for _, test := range []struct {
			fault    vcsserver.Fault
			requests int
			want     string
		}{
			{vcsserver.Fault{Status: 503}, 4, "503 Service Unavailable"},
			{vcsserver.Fault{Status: 403}, 1, "(refused by the test).\nCheck that " + TokenVariable},
			{vcsserver.Fault{Status: 403, Header: usedUp}, 1, "rate limit is used up"},
			{vcsserver.Fault{Status: 403, Message: "You have exceeded a secondary rate limit."}, 1, "rate limit is used up"},
			{vcsserver.Fault{Status: 429, Header: map[string]string{"Retry-After": "3600"}}, 1, "rate limit is used up"},
			{vcsserver.Fault{Status: 301, Header: map[string]string{"Location": f.APIURL + "user"}}, 1, "has moved"},
		} {
			f.inject(slices.Repeat([]vcsserver.Fault{test.fault}, 50)...)
			_, err := f.host.Post(ctx, 7, saying(1, "never"))
			f.Do(func() {
				if err == nil || !strings.Contains(err.Error(), test.want) || len(f.Requests) != test.requests {
					f.t.Errorf("%+v gave %v after %q", test.fault, err, f.Requests)
				}
			})
		}
	})
}

func TestMergedPassesOverOpenPullRequestsAndOtherBranches(t *testing.T) {
	onBothHosts(t, func(f fixture) {
		f.PullRequests[8] = &vcsserver.PullRequest{Head: "squashed"}
		f.PullRequests[9] = &vcsserver.PullRequest{Merged: []string{"squashed"}, Target: "release"}
		f.request.Merged, f.request.Fork = []string{"squashed"}, true
		got, err := f.host.Merged(f.t.Context(), "squashed", "main")
		if err != nil || got == nil || got.Number != 7 || got.MergedAs != "squashed" || got.Head != "head" || got.Author != "ada" || !got.Fork {
			f.t.Errorf("got %+v, %v", got, err)
		}
		if got, err := f.host.Merged(f.t.Context(), "pushed", "main"); got != nil || err != nil {
			f.t.Errorf("a direct push gave %+v, %v", got, err)
		}
	})
}

func TestWhoseApprovalCounts(t *testing.T) {
	by := func(user, state string) vcsserver.Review {
		return vcsserver.Review{User: user, State: state, Commit: "head"}
	}
	onBothHosts(t, func(f fixture) {
		f.request.Merged, f.Writers, f.Readers = []string{"head"}, []string{"ada", "grace", "linus"}, []string{"reader"}
		for name, test := range map[string]struct {
			reviews []vcsserver.Review
			want    string
		}{
			"two writers":         {[]vcsserver.Review{by("linus", "APPROVED"), by("grace", "APPROVED"), by("grace", "COMMENTED")}, "grace linus"},
			"on a later page":     {append(slices.Repeat([]vcsserver.Review{by("grace", "COMMENTED")}, 120), by("grace", "APPROVED")), "grace"},
			"nobody":              {},
			"the author":          {reviews: []vcsserver.Review{by("ada", "APPROVED")}},
			"a reader":            {reviews: []vcsserver.Review{by("reader", "APPROVED")}},
			"a stranger":          {reviews: []vcsserver.Review{by("eve", "APPROVED")}},
			"dismissed":           {reviews: []vcsserver.Review{by("grace", "APPROVED"), by("grace", "DISMISSED")}},
			"stale":               {reviews: []vcsserver.Review{{User: "grace", State: "APPROVED", Commit: "first"}}},
			"after the merge":     {reviews: []vcsserver.Review{{User: "grace", State: "APPROVED", Commit: "head", AfterMerge: true}}},
			"against an objector": {reviews: []vcsserver.Review{by("grace", "APPROVED"), by("linus", "CHANGES_REQUESTED")}},
			"an objector relents": {[]vcsserver.Review{by("linus", "CHANGES_REQUESTED"), by("linus", "APPROVED")}, "linus"},
		} {
			f.Do(func() { f.request.Reviews = test.reviews })
			request, err := f.host.PullRequest(f.t.Context(), 7)
			if err != nil || request.MergedAs != "head" {
				f.t.Fatalf("got %+v, %v", request, err)
			}
			if got, err := f.host.Approvers(f.t.Context(), request); strings.Join(got, " ") != test.want || err != nil {
				f.t.Errorf("%s: got %q, %v", name, got, err)
			}
		}
	})
}

func TestAnApprovalThatTheHostMovesToALaterCommitIsStale(t *testing.T) {
	onBothHosts(t, func(f fixture) {
		f.request.Merged, f.Writers = []string{"head"}, []string{"grace", "linus"}
		f.request.Reviews = []vcsserver.Review{{User: "grace", State: "APPROVED", Commit: "first"}, {User: "linus", State: "APPROVED", Commit: "head"}}
		for _, event := range []string{"committed", "head_ref_force_pushed"} {
			f.Do(func() { f.request.HeadBy = event })
			request, err := f.host.PullRequest(f.t.Context(), 7)
			if err != nil {
				f.t.Fatal(err)
			}
			if got, err := f.host.Approvers(f.t.Context(), request); strings.Join(got, " ") != "linus" || err != nil {
				f.t.Errorf("%s: got %q, %v", event, got, err)
			}
		}
	})
}
