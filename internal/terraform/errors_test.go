package terraform

import (
	"strings"
	"testing"
)

func TestAnErrorNeverCutsASecretShort(t *testing.T) {
	secret := strings.Repeat("secret", 100)
	if err := (&Error{Command: "terraform plan", output: "Error: no such key " + secret + "\n"}); !strings.HasSuffix(err.Error(), secret) {
		t.Errorf("got %v", err)
	}
}
