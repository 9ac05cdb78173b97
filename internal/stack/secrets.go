package stack

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/secret"
)

// hidingLog is a Log without secrets.
type hidingLog struct {
	*secret.Writer
	log Log
}

func (l hidingLog) Section(title string) {
	l.Flush()
	l.log.Section(title)
}

// learnSensitiveVariables learns the value of each variable that is declared sensitive or ephemeral.
// Terraform masks those in a plan, but not where a provider or a check quotes one.
func (r *session) learnSensitiveVariables() {
	names := slices.Concat(variablesMarked(r.tf.Dir, "sensitive"), variablesMarked(r.tf.Dir, "ephemeral"))
	if len(names) == 0 {
		return
	}
	learn := func(name string, value cty.Value) {
		if !slices.Contains(names, name) {
			return
		}
		r.Secrets.AddValue(value)
		// Older releases say this of one that fails its validation, and the value may be too short to be found alone.
		if value.Type() == cty.String && !value.IsNull() {
			r.Secrets.Add(fmt.Sprintf("var.%s is %q", name, value.AsString()))
		}
	}
	for _, name := range names {
		if value := r.tf.Env["TF_VAR_"+name]; value != "" {
			learn(name, cty.StringVal(value))
		}
	}
	r.eachAssignment(learn)
}

// hide hides the secrets in what a plan took from its JSON.
func (s *Service) hide(plan *Plan) {
	for _, warnings := range [][]notice.Warning{plan.Warnings, plan.Notes} {
		for i := range warnings {
			warnings[i].Text = s.Secrets.Hide(warnings[i].Text)
		}
	}
	for i, change := range plan.Resources {
		hidden := &plan.Resources[i]
		hidden.Address = s.hideKeys(change.Address)
		hidden.From = s.hideKeys(change.From)
		hidden.Cause = s.hideKeys(change.Cause)
	}
	for i, drift := range plan.Drift {
		plan.Drift[i].Address = s.hideKeys(drift.Address)
	}
}

var instanceKey = regexp.MustCompile(`\["(?:[^"\\]|\\.)*"]`)

// hideKeys hides secrets in the instance keys of addresses. The rest of an address comes from the code.
func (s *Service) hideKeys(addresses string) string {
	return instanceKey.ReplaceAllStringFunc(addresses, s.Secrets.Hide)
}
