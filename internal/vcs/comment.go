package vcs

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// Comment is the one comment that a project keeps on a pull request.
type Comment struct {
	// ID distinguishes the comment from those of other projects. It must not contain a space.
	ID    string
	Build int
	// Body returns its text, in at most limit bytes.
	Body func(limit int) string
	// OnlyCorrects says that the comment may replace an earlier one, but is not worth posting by itself.
	OnlyCorrects bool
}

// Outcome is what became of a comment, as a sentence for a log.
type Outcome string

// The outcomes.
const (
	Created   Outcome = "The comment is posted"
	Edited    Outcome = "The comment is updated"
	Unchanged Outcome = "The comment is up to date"
	Overtaken Outcome = "A newer build has written the comment, so it is left alone"
	Needless  Outcome = "Nothing is selected, so no comment is posted"
)

// posted is a comment as a host lists it.
type posted struct {
	id           int64
	author, body string
}

// markerFormat starts a comment. Later releases must still find it.
const markerFormat = "<!-- pipeline-gen %s build %d -->\n"

var sizeLimits = map[Kind]int{GitHub: 65_536, GitLab: 1_000_000}

// Post makes or edits the comment. Neither host can do that in one request, so callers must take turns.
func (h *Host) Post(ctx context.Context, number int, comment Comment) (outcome Outcome, err error) {
	marker := fmt.Sprintf(markerFormat, comment.ID, comment.Build)
	body := marker + strings.TrimSpace(comment.Body(sizeLimits[h.Kind]-len(marker)))
	for range maxRetries {
		var again bool
		if outcome, again, err = h.post(ctx, number, comment, body); !again {
			break
		}
	}
	return outcome, h.explain(fmt.Sprint("commenting on pull request ", number), err)
}

// post makes one try. again says that the comments must be listed anew: a reply was lost, or the comment was deleted.
func (h *Host) post(ctx context.Context, number int, comment Comment, body string) (_ Outcome, again bool, _ error) {
	switch earlier, build, err := h.find(ctx, number, comment.ID); {
	case err != nil:
		return "", false, err
	case earlier == nil && comment.OnlyCorrects:
		return Needless, false, nil
	case earlier == nil:
		err := h.api.create(context.WithValue(ctx, once{}, true), number, body)
		status, answered := errors.AsType[*statusError](err)
		return Created, err != nil && (!answered || status.code >= 500), err
	case build > comment.Build:
		return Overtaken, false, nil
	case strings.TrimSpace(earlier.body) == body:
		return Unchanged, false, nil
	default:
		err := h.api.edit(ctx, number, earlier.id, body)
		return Edited, hasStatus(err, http.StatusNotFound), err
	}
}

// find returns the project's comment and the build that wrote it. It matches the author as well as the marker, since
// anyone can paste a marker.
func (h *Host) find(ctx context.Context, number int, id string) (_ *posted, build int, _ error) {
	comments, err := h.api.comments(ctx, number)
	self := ""
	for _, comment := range comments {
		var theirs string
		if _, err := fmt.Sscanf(comment.body, markerFormat, &theirs, &build); err != nil || theirs != id {
			continue
		}
		if self == "" {
			if self, err = h.api.user(ctx); err != nil {
				return nil, 0, err
			}
		}
		if comment.author == self {
			return &comment, build, nil
		}
	}
	return nil, 0, err
}
