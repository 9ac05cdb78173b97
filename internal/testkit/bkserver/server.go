// Package bkserver serves a fakebk model on loopback: the Agent API, which the
// real agent runs jobs against, and the parts of the REST API that pipeline-gen reads.
package bkserver

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"pipeline-gen/internal/testkit/fakebk"
)

// The tokens that the server accepts.
const (
	AgentToken = "test-agent-token"
	APIToken   = "test-api-token"
)

// Settings are what a test may change. Once requests can arrive, change them inside Do.
type Settings struct {
	// CheckUpload, if set, can reject a pipeline, given as JSON, before the model sees it.
	CheckUpload func(pipeline []byte) error
	// Scopes are the API token's; by default only read_builds.
	Scopes []string
	// RateLimit is the number of REST requests allowed in each RateWindow, which is whole seconds.
	RateLimit  int
	RateWindow time.Duration
	// PipelineFields are added to the REST API's pipeline, and AgentTags lists each connected agent's tags.
	PipelineFields map[string]any
	AgentTags      [][]string
}

// Server is a running test Buildkite.
type Server struct {
	Settings
	URL string

	mutex  sync.Mutex
	model  *fakebk.Buildkite
	closed chan struct{}

	logs      map[string]map[int][]byte
	artifacts map[string]*fakebk.Artifact
	uploads   []Upload
	requests  []string
	faults    []*Fault
	window    rateWindow
}

// Start serves the model until the test ends. From now on, touch the model only inside Do.
func Start(t testing.TB, model *fakebk.Buildkite) *Server {
	s := &Server{
		Settings: Settings{Scopes: []string{"read_builds"}, RateLimit: 10_000, RateWindow: time.Minute},
		model:    model, closed: make(chan struct{}),
		logs: map[string]map[int][]byte{}, artifacts: map[string]*fakebk.Artifact{},
	}
	mux := http.NewServeMux()
	s.routeAgent(mux)
	s.routeJobData(mux)
	s.routeArtifacts(mux)
	s.routeREST(mux)
	server := httptest.NewServer(s.withFaults(mux))
	s.URL = server.URL
	t.Cleanup(func() {
		close(s.closed)
		server.Close()
	})
	return s
}

// Env returns the variables that point the agent and pipeline-gen at the server.
func (s *Server) Env() map[string]string {
	return map[string]string{
		"BUILDKITE_AGENT_ENDPOINT":    s.URL + "/v3",
		"BUILDKITE_REST_API_ENDPOINT": s.URL + "/",
		"BUILDKITE_API_TOKEN":         APIToken,
	}
}

// Do runs f while no request is being served. f must not call the server's other methods.
func (s *Server) Do(f func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	f()
}

// refusal is an error with an HTTP status. Any other error is a 422, as Buildkite gives for what it rejects.
type refusal struct {
	status  int
	message string
}

func (r refusal) Error() string { return r.message }

func notFound(format string, args ...any) error {
	return refusal{http.StatusNotFound, fmt.Sprintf(format, args...)}
}

// handler returns a value to send as JSON, or bytes to send as they are. It runs with the model locked.
type handler func(w http.ResponseWriter, r *http.Request) (any, error)

func (s *Server) route(mux *http.ServeMux, pattern, authorization string, handle handler) {
	mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		if authorization != "" && r.Header.Get("Authorization") != authorization {
			reply(w, nil, refusal{http.StatusUnauthorized, "Authentication required"})
			return
		}
		s.Do(func() {
			body, err := handle(w, r)
			reply(w, body, err)
		})
	})
}

func reply(w http.ResponseWriter, body any, err error) {
	if raw, isRaw := body.([]byte); isRaw && err == nil {
		_, _ = w.Write(raw)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		refused := refusal{status: http.StatusUnprocessableEntity}
		errors.As(err, &refused)
		w.WriteHeader(refused.status)
		body = object{"message": err.Error()}
	}
	// A client that has gone away is its own test's concern.
	_ = json.NewEncoder(w).Encode(body)
}

type object = map[string]any

func decode[T any](r *http.Request) (T, error) {
	var body T
	err := json.NewDecoder(r.Body).Decode(&body)
	return body, err
}
