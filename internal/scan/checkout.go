package scan

import (
	"context"
	"slices"
	"strings"

	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/scan/inputs"
)

// CheckoutWarnings reports the files on disk that Packer would read and no
// digest covers, because git ignores them or the snapshot lacks them.
func (p *Project) CheckoutWarnings(ctx context.Context) []notice.Warning {
	found, err := p.read()
	if err != nil {
		return nil // Graph reports it.
	}
	var warnings []notice.Warning
	for _, i := range found.images {
		unseen, err := p.unseenFiles(ctx, i.code.Inputs)
		switch {
		case err != nil:
			warnings = append(warnings, notice.CheckoutUnreadable.With(i.Name, err).OfImage(i.Name))
		case len(unseen) > 0:
			warnings = append(warnings, notice.UntrackedInputs.With(i.Name, listed(unseen)).OfImage(i.Name))
		}
	}
	return warnings
}

func (p *Project) unseenFiles(ctx context.Context, list *inputs.List) ([]string, error) {
	var named []string
	for _, watch := range list.Watches {
		// Paths that git does not have are skipped, because the graph already warns of them.
		if target := p.tree.Resolve(watch.Path); watch.Set.Found && target.Mode != 0 && watch.File != "" {
			named = append(named, target.Path)
		}
	}
	repo := p.snapshot.Repo()
	ignored, err := repo.Ignored(ctx, named)
	if err != nil {
		return nil, err
	}
	untracked, err := repo.Untracked(ctx, named)
	if err != nil {
		return nil, err
	}
	var unseen []string
	for _, name := range slices.Concat(ignored, untracked) {
		if p.tree.Resolve(name).Mode == 0 {
			unseen = append(unseen, p.relative(strings.TrimSuffix(name, "/")))
		}
	}
	slices.Sort(unseen)
	return slices.Compact(unseen), nil
}
