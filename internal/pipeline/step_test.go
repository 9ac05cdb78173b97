package pipeline

import (
	"fmt"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"
)

func TestOnlyARuleForALostAgentOrABanRemovesOurs(t *testing.T) {
	for automatic, keepsOurs := range map[string]bool{
		`[{exit_status: "*", limit: 1}]`: true, `{exit_status: "*"}`: true, `true`: true, `[{limit: 1}]`: true, `[{exit_status: [1, 2]}]`: true,
		`false`: false, `{exit_status: -1, limit: 5}`: false, `[{exit_status: [255, -1]}]`: false,
	} {
		var attributes map[string]any
		if err := yaml.Unmarshal([]byte("retry: {automatic: "+automatic+"}"), &attributes); err != nil {
			t.Fatal(err)
		}
		got := fmt.Sprint(newStep("key", nil).merge(attributes).retryIfLost()["retry"])
		if strings.Contains(got, "signal_reason:none") != keepsOurs || automatic == "true" && !strings.Contains(got, "exit_status:*") {
			t.Errorf("%s gave %s", automatic, got)
		}
	}
}
