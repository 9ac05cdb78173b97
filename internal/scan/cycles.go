package scan

import (
	"slices"
	"strings"
)

// findCycle returns a cycle, ending on the name that it starts with, or nil.
func findCycle(names []string, next func(string) []string) []string {
	group := cycleGroups(names, next)
	for _, name := range names {
		for _, other := range next(name) {
			if group[name] == group[other] {
				return append([]string{name}, route(other, name, next)...)
			}
		}
	}
	return nil
}

// cycleGroups numbers the names so that two have the same number only if each
// leads to the other. It is Tarjan's algorithm.
func cycleGroups(names []string, next func(string) []string) map[string]int {
	order, group := map[string]int{}, map[string]int{}
	var open []string
	var visit func(name string) int
	visit = func(name string) int {
		order[name] = len(order) + 1
		lowest, mark := order[name], len(open)
		open = append(open, name)
		for _, other := range next(name) {
			if order[other] == 0 {
				lowest = min(lowest, visit(other))
			} else if group[other] == 0 {
				lowest = min(lowest, order[other])
			}
		}
		if lowest == order[name] {
			for _, member := range open[mark:] {
				group[member] = lowest
			}
			open = open[:mark]
		}
		return lowest
	}
	for _, name := range names {
		if order[name] == 0 {
			visit(name)
		}
	}
	return group
}

// route returns the shortest way from one name to another, which must exist.
func route(from, to string, next func(string) []string) []string {
	previous := map[string]string{from: from}
	for queue := []string{from}; len(queue) > 0 && previous[to] == ""; queue = queue[1:] {
		for _, other := range next(queue[0]) {
			if previous[other] == "" {
				previous[other], queue = queue[0], append(queue, other)
			}
		}
	}
	way := []string{to}
	for at := to; at != from; at = previous[at] {
		way = append(way, previous[at])
	}
	slices.Reverse(way)
	return way
}

func arrows(names []string) string { return strings.Join(names, " → ") }
