package scan

import (
	"context"
	"slices"
	"strings"

	"pipeline-gen/internal/notice"
)

// CheckoutWarnings reports the files on disk that Packer would read and no
// digest covers, because git ignores them or the snapshot lacks them.
func (p *Project) CheckoutWarnings(ctx context.Context) []notice.Warning {
	found, err := p.read()
	if err != nil {
		return nil // Graph reports it.
	}
	return p.checkoutWarnings(ctx, found.images)
}

// checkoutWarnings asks git about all the images at once, since each question starts two
// processes. It halves them only to find which of them an answer or a failure concerns.
func (p *Project) checkoutWarnings(ctx context.Context, images []*image) []notice.Warning {
	unseen, err := p.unseenFiles(ctx, images)
	switch half := len(images) / 2; {
	case err == nil && len(unseen) == 0:
		return nil
	case half > 0:
		return append(p.checkoutWarnings(ctx, images[:half]), p.checkoutWarnings(ctx, images[half:])...)
	}
	name := images[0].Name
	if err != nil {
		return []notice.Warning{notice.CheckoutUnreadable.With(name, err).OfImage(name)}
	}
	return []notice.Warning{notice.UntrackedInputs.With(name, listed(unseen)).OfImage(name)}
}

func (p *Project) unseenFiles(ctx context.Context, images []*image) ([]string, error) {
	var named []string
	for _, i := range images {
		for _, watch := range i.code.Inputs.Watches {
			// Paths that git does not have are skipped, because the graph already warns of them.
			if target := p.tree.Resolve(watch.Path); watch.Set.Found && target.Mode != 0 && watch.File != "" {
				named = append(named, target.Path)
			}
		}
	}
	slices.Sort(named)
	named = slices.Compact(named)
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
