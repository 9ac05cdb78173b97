package graph

import (
	"slices"
	"strings"
)

// Warning is something that the reader of a summary should know, with its remedy.
type Warning struct {
	// Image or Stack names what it concerns; both are empty for the whole project.
	Image, Stack string
	// Text stands alone: it names the thing, the cause and the way out.
	Text string
	// Cause is set where many warnings may share one. It introduces a list of their Places.
	Cause, Place string
}

// Summarize returns the texts of warnings, with those that share a cause as one.
func Summarize(warnings []Warning) []string {
	places := map[string][]string{}
	for _, w := range warnings {
		// Stacks that call one module warn of the same place.
		if !slices.Contains(places[w.Cause], w.Place) {
			places[w.Cause] = append(places[w.Cause], w.Place)
		}
	}
	var texts []string
	for _, w := range warnings {
		switch shared := places[w.Cause]; {
		case w.Cause == "" || len(shared) == 1:
			texts = append(texts, w.Text)
		case len(shared) > 1:
			texts = append(texts, w.Cause+": "+strings.Join(shared, ", ")+".")
		}
		delete(places, w.Cause)
	}
	return texts
}
