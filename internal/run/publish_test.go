package run

import (
	"context"
	"strings"
	"testing"

	"pipeline-gen/internal/branch"
	"pipeline-gen/internal/decide"
	"pipeline-gen/internal/ledger"
	"pipeline-gen/internal/record"
)

// knownAMIs is an EC2 in which every id that starts with "ami-web" is of the image web.
type knownAMIs struct{ Images }

func (knownAMIs) Inspect(_ context.Context, ids, _ []string) (found []record.AMIStatus, _ error) {
	for _, id := range ids {
		if strings.HasPrefix(id, "ami-web") {
			found = append(found, record.AMIStatus{Image: "web"})
		}
	}
	return found, nil
}

func nothingToday(context.Context, branch.Question) (tip decide.Tip, says decide.Branch, _ error) {
	return tip, says, nil
}

func TestWhichStacksMustHaveRunASet(t *testing.T) {
	for launched, allowed := range map[[2]string]bool{
		{"ami-web2", "ami-web2"}: true, {"ami-web2", "ami-ubuntu"}: true,
		{"ami-web2", "ami-web1"}: false, {"ami-ubuntu", "ami-ubuntu"}: false,
	} {
		r := &Runner{Decision: &record.Decision{}, Today: nothingToday, Ledger: &ledger.Ledger{Data: ledger.Memory{}}, Tools: Tools{Images: func() (Images, error) { return knownAMIs{}, nil }}}
		choice := record.Task{Place: record.Place{Name: "web:production"}, Launching: []string{"app", "db"}}
		for i, name := range choice.Launching {
			if err := r.Ledger.Put(t.Context(), r.Ledger.Keys.Entry(record.StackItem(name).ID()), record.Entry{Launched: launched[i : i+1]}); err != nil {
				t.Fatal(err)
			}
		}
		if err := r.requireRan(t.Context(), choice, []record.AMI{{ID: "ami-web2"}}); (err == nil) != allowed {
			t.Errorf("after %v: got %v", launched, err)
		}
	}
}
