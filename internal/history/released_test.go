package history

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"pipeline-gen/internal/buildkite"
	"pipeline-gen/internal/config"
	"pipeline-gen/internal/decide"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/record"
)

type listing []buildkite.Build

func (l listing) Builds(context.Context, buildkite.Query) ([]buildkite.Build, bool, error) {
	return l, false, nil
}

func (l listing) Build(_ context.Context, number int) (buildkite.Build, error) {
	return l[len(l)-number], nil
}

// The samples are what each release stored in `make upgrade`. Its first build deployed everything.
// Its second changed four stacks, whose blocks still wait, and deleted one. They must never be regenerated.
func TestTheRecordsOfEachReleaseBecomeALedger(t *testing.T) {
	for _, release := range []string{"7f1834b", "e540120"} {
		t.Run(release, func(t *testing.T) {
			var sample []struct {
				ID, Commit string
				Number     int
				MetaData   map[string]string `json:"meta_data"`
			}
			text, err := os.ReadFile("testdata/" + release + ".json")
			if err != nil || json.Unmarshal(text, &sample) != nil {
				t.Fatal("the sample cannot be read", err)
			}
			var builds listing
			for _, b := range slices.Backward(sample) {
				builds = append(builds, buildkite.Build{ID: b.ID, Number: b.Number, Commit: b.Commit, Branch: "main", Source: "webhook", MetaData: b.MetaData})
			}
			settings, _ := config.Parse(config.DefaultFile, nil, nil)
			graphAt := func(_ context.Context, commit string) (*graph.Graph, error) {
				g := &graph.Graph{Config: settings}
				for _, name := range []string{"app", "cold", "gone", "overtaken", "quiet", "reverted", "waits"} {
					if name != "gone" || commit == sample[0].Commit {
						g.Stacks = append(g.Stacks, &graph.Stack{Name: name, Dir: name, State: "s3://acme-terraform-state/" + name + ".tfstate", Fingerprint: name, Settings: settings.Stack(name)})
					}
				}
				return g, nil
			}
			ledger, err := (&History{API: builds, Keys: record.Keys{Project: "ops"}, DeployBranch: "main", Build: 3, GraphAt: graphAt}).Read(t.Context())
			if err != nil || ledger.Doubt != nil {
				t.Fatal(err, ledger.Doubt)
			}

			g, _ := graphAt(t.Context(), sample[1].Commit)
			decision, err := decide.Decide(decide.Facts{Graph: g, Tip: decide.Tip{Graph: g}, Ledger: ledger, Kind: record.Deploy})
			if err != nil {
				t.Fatal(err)
			}
			var selected []string
			for _, task := range decision.Tasks {
				selected = append(selected, task.Name)
			}
			if diff := cmp.Diff([]string{"cold", "overtaken", "reverted", "waits"}, selected); diff != "" {
				t.Errorf("the next push selects (-want +got):\n%s", diff)
			}
			if len(decision.Orphans) != 1 || decision.Orphans[0].Name != "gone" {
				t.Errorf("the orphans are %v, want gone", decision.Orphans)
			}
			quiet, web := ledger.Entry(record.StackItem("quiet").ID()), ledger.Entry(record.ImageItem("web").ID())
			if quiet.State == nil || quiet.State.Resources != 1 || quiet.LastApply == nil || quiet.Newest != 1 {
				t.Errorf("the entry of a quiet stack has lost its guards: %+v", quiet)
			}
			if !web.IsSettled() || len(web.AMIs) != 1 || web.Fingerprint == "" {
				t.Errorf("the image would be published again: %+v", web)
			}
		})
	}
}
