package report

import (
	"cmp"
	"slices"
	"strings"

	"pipeline-gen/internal/record"
)

// GroupPlan is one of the plans that a shared block approves.
type GroupPlan struct {
	Stack string
	*record.Plan
}

func (p GroupPlan) danger() int { return p.Counts.Destroy + p.Counts.Replace + p.Counts.Invoke }

// byRisk puts destroys first, and then warnings.
func byRisk(plans []GroupPlan) []GroupPlan {
	return slices.SortedStableFunc(slices.Values(plans), func(a, b GroupPlan) int {
		return cmp.Or(b.danger()-a.danger(), len(b.Warnings)-len(a.Warnings))
	})
}

// Group shows all the plans that one block approves.
func Group(name string, plans []GroupPlan) Note {
	var p page
	var total record.Counts
	var risky, routine [][]string
	for _, plan := range byRisk(plans) {
		var notes []string
		for _, address := range plan.Destroys {
			notes = append(notes, "🔴 "+code(address))
		}
		for _, warning := range plan.Warnings {
			notes = append(notes, "⚠️ "+prose(warning))
		}
		total = total.Plus(plan.Counts)
		if len(notes) > 0 || plan.danger() > 0 {
			risky = append(risky, []string{code(plan.Stack), countsCell(plan.Counts), strings.Join(notes, "<br>")})
		} else {
			routine = append(routine, []string{code(plan.Stack), countsCell(plan.Counts)})
		}
	}
	p.line("<h4>One block approves %s of %s: %s</h4>", Plural(len(plans), "stack"), code(name), CountsText(total))
	style := "info"
	if len(risky) > 0 {
		style = "warning"
		p.table([]string{"Stack", "Plan", "Look at"}, risky, maxAnnotation*3/4)
	}
	write := func() { p.table([]string{"Stack", "Plan"}, routine, maxAnnotation) }
	if len(routine) > openRows {
		p.fold(Plural(len(routine), "stack")+" with no destroy and no warning", write)
	} else if len(routine) > 0 {
		write()
	}
	return Note{style, p.String()}
}

// Prompt says what one stack's block approves.
func Prompt(plan *record.Plan) string {
	text := "The plan has " + CountsText(plan.Counts) + ". "
	if len(plan.Destroys) > 0 {
		text += "It destroys or replaces " + oneLine(strings.Join(record.Abridge(plan.Destroys, 3), ", ")) + ". "
	}
	if len(plan.Warnings) > 0 {
		text += "Warning: " + clip(oneLine(plan.Warnings[0]), 300) + " "
	}
	return text + launchText(plan) + "Read its annotation before you approve."
}

func launchText(plan *record.Plan) string {
	if len(plan.Dropped) == 0 || len(plan.Launched) == 0 {
		return ""
	}
	from, to := record.Abridge(plan.Dropped, 3), record.Abridge(plan.Launched, 3)
	return "Its AMI goes from " + strings.Join(from, ", ") + " to " + strings.Join(to, ", ") + ". "
}

// GroupPrompt is the text of a shared block.
func GroupPrompt(plans []GroupPlan) string {
	var destroying, warned []string
	for _, plan := range byRisk(plans) {
		if plan.danger() > 0 {
			dangerous := record.Counts{Destroy: plan.Counts.Destroy, Replace: plan.Counts.Replace, Invoke: plan.Counts.Invoke}
			destroying = append(destroying, oneLine(plan.Stack)+" has "+CountsText(dangerous))
		}
		if len(plan.Warnings) > 0 {
			warned = append(warned, oneLine(plan.Stack))
		}
	}
	text := ""
	if len(destroying) > 0 {
		text += strings.Join(record.Abridge(destroying, 5), "; ") + ". "
	}
	if len(warned) > 0 {
		text += "There are warnings on " + strings.Join(record.Abridge(warned, 5), ", ") + ". "
	}
	if at := slices.IndexFunc(plans, func(plan GroupPlan) bool { return launchText(plan.Plan) != "" }); at >= 0 {
		text += strings.Replace(launchText(plans[at].Plan), "Its AMI", "The AMI of "+oneLine(plans[at].Stack), 1)
	}
	return text + "This approves the plans of " + Plural(len(plans), "stack") + ". Read the group's annotation before you approve."
}
