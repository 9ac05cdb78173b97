package selection

import (
	"context"
	"fmt"
	"regexp"

	"pipeline-gen/internal/decide"
	"pipeline-gen/internal/notice"
)

// compare adds what differs from one commit, and reports whether it could.
func (f *finder) compare(ctx context.Context, commit, label string) bool {
	delta, err := f.Project.Compare(ctx, commit)
	if err != nil {
		f.doubt(notice.CommitUnreadable.With(commit), err)
		return false
	}
	f.facts.Changes = append(f.facts.Changes, decide.Change{Commit: commit, Label: label, Delta: delta})
	return true
}

// commitLike matches a revision that can be right and yet out of reach, as after a force push.
var commitLike = regexp.MustCompile(`^[0-9a-fA-F]{7,}$|[~^]`)

func (f *finder) askBase(ctx context.Context) error {
	base, err := f.Git.Resolve(ctx, f.Base)
	switch {
	case err == nil:
		f.basis = fmt.Sprintf("Compared with commit `%.12s`.", base)
		f.compare(ctx, base, "")
	case f.inBuild() || commitLike.MatchString(f.Base):
		f.doubt(notice.BaseNotFound.With(f.Base), err)
	default:
		return fmt.Errorf("--base names %q, which is no branch or tag here.\nCheck its spelling, or pass --all to select everything", f.Base)
	}
	return nil
}
