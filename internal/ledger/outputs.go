package ledger

import (
	"context"
	"maps"
	"slices"

	"pipeline-gen/internal/record"
)

// Unmoved returns since which build no output of the stack has moved, given its state now. It is nil
// if that is in doubt: an apply did not finish, or something other than a build wrote the state.
func (c *Claim) Unmoved(state *record.State) *record.Outputs {
	switch {
	case !c.IsSettled() || state == nil || c.State == nil || *c.State != *state:
		return nil
	case c.Build.Number != c.ledger.Env.BuildNumber:
		return &record.Outputs{Since: c.Build.Number}
	}
	// This is another try of a job that has already settled the stack.
	return c.Outputs
}

// NoteMoved adds what an apply moved to what its plan knew. EndApply stores it.
func (c *Claim) NoteMoved(planned *record.Plan, moved []string) {
	if known := planned.Outputs; known != nil {
		c.Outputs = &record.Outputs{Since: known.Since, Moved: slices.Concat(known.Moved, moved)}
	}
}

// Moved returns those of the outputs in a stack's condition that have moved since the stack was last
// settled, each as STACK.OUTPUT. doubted names a stack for which the claims cannot tell.
func (c *Claim) Moved(ctx context.Context, condition map[string][]string) (moved []string, doubted string, _ error) {
	if !c.IsSettled() {
		return nil, c.item.Name, nil
	}
	for _, name := range slices.Sorted(maps.Keys(condition)) {
		upstream, err := c.ledger.Claim(ctx, record.StackItem(name))
		if err != nil {
			return nil, "", err
		}
		// A build that settled the other stack, and not this one, may have moved more.
		if upstream.Outputs == nil || upstream.Outputs.Since > c.Build.Number {
			doubted = name
			continue
		}
		for _, output := range condition[name] {
			if slices.Contains(upstream.Outputs.Moved, output) {
				moved = append(moved, name+"."+output)
			}
		}
	}
	return moved, doubted, nil
}
