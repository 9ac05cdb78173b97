package run

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/image"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/report"
)

type noTags struct {
	Images
	err error
}

func (i noTags) InChannel(context.Context, string, string) (image.Set, bool, error) {
	return image.Set{}, false, i.err
}

func (noTags) DefaultRegion(context.Context) string { return "" }

type noSettings struct{ Project }

func (noSettings) Config() *config.Config { return &config.Config{} }

func TestAnImageWithNoAMIsIsNotSaidToComeFromHistory(t *testing.T) {
	target := &graph.Stack{Settings: config.Stack{ImageVars: map[string]config.ImageRef{"ami": {Image: "web"}}}}
	var log strings.Builder
	r := &Runner{Decision: &record.Decision{Tasks: []record.Task{{Kind: record.Image, Place: record.Place{Name: "web"}, Known: &record.Built{}}}}, Tools: Tools{
		Project: noSettings{},
		Log:     report.NewLog(&log, false, report.Style{}),
		Images:  func() (Images, error) { return noTags{}, nil },
	}}
	if _, _, err := r.ImageVars(t.Context(), target, record.Entry{}); !errors.Is(err, ErrNoImage) || log.Len() > 0 {
		t.Errorf("got %v, and the log %q", err, log.String())
	}
}

func TestAnotherAccountTakesAMIsFromHistoryButAFailedLookupDoesNot(t *testing.T) {
	target := &graph.Stack{Settings: config.Stack{ImageVars: map[string]config.ImageRef{"ami": {Image: "web"}}}}
	known := record.Task{Kind: record.Image, Place: record.Place{Name: "web"}, Known: &record.Built{AMIs: []record.AMI{{ID: "ami-1"}}}}
	for lookupErr, want := range map[error]string{nil: "ami-1", errors.New("throttled"): ""} {
		r := &Runner{Decision: &record.Decision{Tasks: []record.Task{known}}, Tools: Tools{
			Project: noSettings{},
			Log:     report.NewLog(io.Discard, true, report.Style{}),
			Images:  func() (Images, error) { return noTags{err: lookupErr}, nil },
		}}
		if vars, _, err := r.ImageVars(t.Context(), target, record.Entry{}); vars["ami"] != want || !errors.Is(err, lookupErr) {
			t.Errorf("with %v: got %v, %v", lookupErr, vars, err)
		}
	}
}
