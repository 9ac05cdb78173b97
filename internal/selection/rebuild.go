package selection

import (
	"context"
	"errors"
	"fmt"

	"pipeline-gen/internal/history"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/request"
)

// askOriginal finds the images that a Rebuild must bring back. Selecting more
// would not make up for not knowing them, so a failure here is an error.
func (f *finder) askOriginal(ctx context.Context) (err error) {
	if f.Env.RebuiltFromID == "" || len(f.facts.Graph.Images) == 0 {
		return nil
	}
	var original *history.Past
	// With the ledger in S3, a deploy spends none of the API's few requests.
	asksAPI := f.History != nil && (!f.home.InS3() || !f.Env.InJob())
	if asksAPI {
		original, err = f.History.Past(ctx, f.Env.RebuiltFromNumber)
	}
	if (!asksAPI || err != nil) && f.Env.InJob() {
		records := record.Reader{Keys: f.Keys, BuildID: f.Env.RebuiltFromID, Get: func(key string) (string, error) {
			return f.MetaData(ctx, f.Env.RebuiltFromID, key)
		}}
		var agentErr error
		// After the API has failed, "not set" proves nothing: the agent also says that of a build that it may not read.
		original, agentErr = history.ReadPast(records, f.Env.RebuiltFromNumber)
		if original != nil {
			err = nil
		}
		err = errors.Join(err, agentErr)
	}
	if err != nil {
		return fmt.Errorf("cannot read which images build %d had: %w.\nRetry this job", f.Env.RebuiltFromNumber, err)
	}
	if original != nil && original.Decision.Idle == record.NothingStale {
		return fmt.Errorf("build %d found no stale image and deployed nothing, so it has no AMIs to go back to.\n"+
			"To roll back, Rebuild the last build that deployed before it. To check again, start a New Build with %s=stale",
			original.Number, request.RefreshVariable)
	}
	f.facts.Original = original.Had
	return nil
}
