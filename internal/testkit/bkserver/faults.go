package bkserver

import (
	"io"
	"net/http"
	"strings"
)

// Hang is the Status that leaves the request unanswered until the client gives up.
const Hang = -1

// Fault makes requests fail before they reach the model.
type Fault struct {
	// Match is any part of "METHOD /path?query". REST matches every REST request.
	Match string
	// Status is an HTTP status, or Hang. A 429 says that the limit resets in a second.
	Status int
	// After lets so many matching requests through first. Times is how many then fail; 0 means all.
	After, Times int

	seen int
}

// REST is the Match for every request to the REST API.
const REST = " /v2/"

// Inject adds a fault.
func (s *Server) Inject(fault Fault) { s.Do(func() { s.faults = append(s.faults, &fault) }) }

// ClearFaults removes every fault.
func (s *Server) ClearFaults() { s.Do(func() { s.faults = nil }) }

// Requests returns each "METHOD /path?query" so far that contains match, failed ones included.
func (s *Server) Requests(match string) []string {
	var matching []string
	s.Do(func() {
		for _, request := range s.requests {
			if strings.Contains(request, match) {
				matching = append(matching, request)
			}
		}
	})
	return matching
}

func (s *Server) withFaults(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch status := s.admit(r.Method + " " + r.URL.RequestURI()); status {
		case 0:
			next.ServeHTTP(w, r)
		case Hang:
			// The server notices a client's departure only once the body is read.
			_, _ = io.Copy(io.Discard, r.Body)
			select {
			case <-r.Context().Done():
			case <-s.closed:
			}
		case http.StatusTooManyRequests:
			setRateHeaders(w.Header(), 50, 0, 1)
			fallthrough
		default:
			reply(w, nil, refusal{status, http.StatusText(status)})
		}
	})
}

// admit logs a request and returns the status of the first fault that strikes it, or 0.
func (s *Server) admit(request string) (status int) {
	s.Do(func() {
		s.requests = append(s.requests, request)
		for _, fault := range s.faults {
			if !strings.Contains(request, fault.Match) {
				continue
			}
			fault.seen++
			if fault.seen > fault.After && (fault.Times == 0 || fault.seen <= fault.After+fault.Times) {
				status = fault.Status
				return
			}
		}
	})
	return status
}
