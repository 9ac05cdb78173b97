package scan

import (
	"pipeline-gen/internal/gitrepo"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/scan/tfcode"
)

// ComparePlainly reads every stack at the base too, and returns how many Compare would have spared.
func (p *Project) ComparePlainly(base *gitrepo.Snapshot) (delta graph.Delta, spared int, err error) {
	delta, err = p.compare(base, func(c *comparison, now *contents) map[string]*tfcode.Root {
		spared = len(c.untouchedStacks(now))
		return nil
	})
	return delta, spared, err
}
