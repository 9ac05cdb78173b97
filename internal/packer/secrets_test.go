package packer

import (
	"strings"
	"testing"

	"pipeline-gen/internal/secret"
)

func TestSecretsAreHiddenInTheLogAndInErrors(t *testing.T) {
	var log strings.Builder
	out := newOutput(&log, secret.FromEnviron([]string{"PKR_VAR_root_password=canary,1"}))
	out.machineLine(`1,,ui,error,Error: bad canary%!(PACKER_COMMA)1\n\n  on a.pkrvars.hcl line 1:\n   1: key = "canary-2"`)
	out.flush()
	for _, shown := range []string{log.String(), out.errorText()} {
		if strings.Contains(shown, "canary") || !strings.Contains(shown, "bad "+secret.Mask) {
			t.Error(shown)
		}
	}
}
