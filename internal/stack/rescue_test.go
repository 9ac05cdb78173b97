package stack

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"pipeline-gen/internal/bundle"
	"pipeline-gen/internal/config"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/testkit"
)

// flakyBackend is an HTTP backend that refuses to store a state while refuses says so.
func flakyBackend(b *bench, refuses func() bool) (stored func() string) {
	var mu sync.Mutex
	var state []byte
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		switch {
		case r.Method == http.MethodGet:
			_, _ = w.Write(state)
		case refuses():
			w.WriteHeader(http.StatusForbidden)
		default:
			state, _ = io.ReadAll(r.Body)
		}
	}))
	b.t.Cleanup(server.Close)
	b.files["app/backend.tf"] = fmt.Sprintf("terraform {\n backend \"http\" { address = %q }\n}\n", server.URL)
	return func() string {
		mu.Lock()
		defer mu.Unlock()
		return string(state)
	}
}

func TestAStateThatCouldNotBeWritten(t *testing.T) {
	t.Run("is pushed", func(t *testing.T) {
		b := newBench(t, oneResource)
		stored := flakyBackend(b, func() bool { return !isFile(b.last.Root + "/app/errored.tfstate") })
		wantError(t, b.apply(b.plan(), ApplyRequest{}), "has now been pushed")
		wantText(t, stored(), "terraform_data")
		b.wantCleanCheckout()
	})
	t.Run("or else handed over, or else kept", func(t *testing.T) {
		b := newBench(t, oneResource)
		flakyBackend(b, func() bool { return true })
		var rescued []byte
		plan := b.plan()
		wantError(t, b.apply(plan, ApplyRequest{Rescue: func(state []byte) (string, error) { rescued = state; return "an artifact", nil }}), "its only copy is an artifact")
		wantText(t, string(rescued), "terraform_data")
		b.wantCleanCheckout()

		wantError(t, b.apply(plan, ApplyRequest{Rescue: func([]byte) (string, error) { return "", errors.New("no upload") }}), "app/errored.tfstate", "no upload")
		wantError(t, b.last.Apply(t.Context(), ApplyRequest{Stack: b.stack, Bundle: plan.Bundle}), "is left from an apply")
		if strings.Contains(b.log.text.String(), `"lineage"`) {
			t.Error("the state is in the log")
		}
	})
}

// onAFullDisk makes the apply's write of errored.tfstate fail, as a want of space would.
const onAFullDisk = `
variable "password" {
  default   = "canary"
  sensitive = true
}
resource "terraform_data" "a" {
  input = sensitive(var.password)
  provisioner "local-exec" { command = "mkdir errored.tfstate" }
}`

func TestAStateThatTerraformCouldOnlyPrint(t *testing.T) {
	withBothTools(t, func(t *testing.T, binary string) {
		for _, detail := range []config.PlanDetail{"", config.DetailAddresses} {
			b := newBench(t, onAFullDisk)
			b.stack.Settings.Binary, b.stack.Settings.PlanDetail = binary, detail
			var works atomic.Bool
			stored := flakyBackend(b, func() bool { return !works.Load() })
			var rescued []byte
			err := b.apply(b.plan(), ApplyRequest{Rescue: func(state []byte) (string, error) { rescued = state; return "an artifact", nil }})
			wantError(t, err, "its only copy is an artifact", "pipeline-gen recover app")
			if shown := b.log.text.String() + err.Error() + toolOutput(err); strings.Contains(shown, "canary") || strings.Contains(shown, `"lineage"`) {
				t.Errorf("the state was shown: %s", shown)
			}
			works.Store(true)
			testkit.Must(t, b.checkout().Recover(t.Context(), b.stack, rescued))
			wantText(t, stored(), "canary")
		}
	})
}

func TestAStateThatCannotBeHandedOverIsSealedInTheLog(t *testing.T) {
	b := newBench(t, onAFullDisk)
	text, err := bundle.NewKey()
	testkit.Must(t, err)
	key, err := bundle.ParseKey(text)
	testkit.Must(t, err)
	b.adjust = func(s *Service) { s.Key = key }
	flakyBackend(b, func() bool { return true })
	wantError(t, b.apply(b.plan(), ApplyRequest{Rescue: func([]byte) (string, error) { return "", errors.New("no upload") }}), "its only copy")

	log := b.log.text.String()
	opened, err := key.Open([]byte(regexp.MustCompile(`(?s)-----BEGIN.*-----END.*?-----\n`).FindString(log)))
	testkit.Must(t, err)
	wantText(t, string(opened.State), "canary")
	if strings.Contains(log, "canary") {
		t.Error("the state is in the log in clear")
	}
}

func TestOnlyAWholeStateOfTheStackIsCalledOne(t *testing.T) {
	before := record.State{Lineage: "ours", Serial: 4, Resources: 1}
	for content, want := range map[string]bool{
		``: false, `{"lineage": "ours", "serial": 5`: false, `{}`: false,
		`{"lineage": "theirs", "serial": 5}`: false, `{"lineage": "ours", "serial": 3}`: false, `{"lineage": "ours", "serial": 5}`: true,
	} {
		if _, got := stateAfter(before, []byte(content)); got != want {
			t.Errorf("%q: got %v", content, got)
		}
	}
}

func TestRescueUnderStateEncryption(t *testing.T) {
	testkit.Tool(t, "tofu")
	b := newBench(t, oneResource+`
variable "passphrase" {}
terraform {
  encryption {
    key_provider "pbkdf2" "it" {
      passphrase = var.passphrase
      iterations = 200000
    }
    method "aes_gcm" "it" { keys = key_provider.pbkdf2.it }
    state {
      method   = method.aes_gcm.it
      enforced = true
    }
  }
}`)
	b.stack.Settings.Binary, b.stack.Settings.Vars = "tofu", map[string]any{"passphrase": "sixteen characters or more"}
	var works atomic.Bool
	stored := flakyBackend(b, func() bool { return !works.Load() })
	wantError(t, b.apply(b.plan(), ApplyRequest{}), "its only copy", "errored.tfstate")

	works.Store(true)
	left, err := os.ReadFile(b.last.Root + "/app/errored.tfstate")
	testkit.Must(t, err)
	testkit.Must(t, b.last.Recover(t.Context(), b.stack, left))
	b.wantCleanCheckout()
	wantText(t, stored(), "encrypted_data")
	if b.plan().Changes {
		t.Error("the recovered state lacks what was applied")
	}
}
