package setup

import (
	"fmt"
	"strconv"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/setup/conventions"
)

const ledgerComment = "# The record of what is deployed. Previews read it, and deploy builds write it.\n"

// proposeLedger returns a place in the bucket that holds the most states. It is zero where none is in S3.
func (p initialiser) proposeLedger(proposal *conventions.Proposal) (home config.Ledger) {
	// The proposal has been proved, so neither of these fails.
	configured, err := p.WithConfig(config.DefaultFile, []byte(proposal.YAML()))
	if err != nil {
		return home
	}
	inventory, _ := configured.Inventory()
	states, most := map[string]int{}, 0
	for _, stack := range inventory.Stacks {
		backend := stack.Backend
		if backend.Kind != "s3" || backend.OwnEndpoint || stack.State == "" {
			continue
		}
		found := config.Ledger{URL: "s3://" + backend.State.Store + "/pipeline-gen", Role: backend.Role}
		// The bucket or the role may be unknown, or a placeholder.
		if _, err := config.Parse(config.DefaultFile, []byte(ledgerSetting(found)), nil); err != nil {
			continue
		}
		if states[found.URL]++; states[found.URL] > most {
			home, most = found, states[found.URL]
		}
	}
	return home
}

func ledgerSetting(home config.Ledger) string {
	switch {
	case !home.InS3():
		return ""
	case home.Role == "":
		return ledgerComment + "ledger: " + home.URL + "\n"
	}
	return fmt.Sprintf("%sledger: {url: %s, role: %s}\n", ledgerComment, strconv.Quote(home.URL), strconv.Quote(home.Role))
}

func ledgerTodo(home config.Ledger) string {
	if !home.InS3() {
		return "Give the agents PIPELINE_GEN_API_TOKEN, an API token with the scope read_builds.\n     Without it, BUILDKITE_API_TOKEN is read."
	}
	return "Let the agents read and write " + home.URL + ", the record of what is deployed.\n     The generate step needs that too. For jobs in other accounts, give `ledger` a `role`."
}
