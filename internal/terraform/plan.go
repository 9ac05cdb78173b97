package terraform

import (
	"bytes"
	"context"
	"io"
	"regexp"
	"strings"

	"github.com/hashicorp/terraform-exec/tfexec"
	tfjson "github.com/hashicorp/terraform-json"
)

// PlanOptions says what to plan. Paths are absolute.
type PlanOptions struct {
	// Out must not exist: a plan that fails early leaves an older file in place.
	Out      string
	VarFiles []string
	Destroy  bool
	Replace  []string
}

// planStart matches the first line after the refresh's progress.
var planStart = regexp.MustCompile(`(?m)^(Note: Objects have changed|\w+ used the selected providers|\w+ will perform|Changes to Outputs:|No changes\.)`)

// Plan reports whether there are changes, and returns the plan as the tool
// words it. The text is empty when values are hidden.
func (c *CLI) Plan(ctx context.Context, plan PlanOptions) (changes bool, text string, err error) {
	options := []tfexec.PlanOption{tfexec.LockTimeout(c.LockTimeout), tfexec.Parallelism(c.parallelism), tfexec.Out(plan.Out)}
	if plan.Destroy {
		options = append(options, tfexec.Destroy(true))
	}
	for _, file := range plan.VarFiles {
		options = append(options, tfexec.VarFile(file))
	}
	for _, address := range plan.Replace {
		options = append(options, tfexec.Replace(address))
	}
	var out bytes.Buffer
	err = c.run(ctx, "plan", io.MultiWriter(&out, c.log()), func(ctx context.Context) (err error) {
		changes, err = c.tf.Plan(ctx, options...)
		return err
	})
	if err != nil || c.HideValues {
		return changes, "", err
	}
	text = out.String()
	if start := planStart.FindStringIndex(text); start != nil {
		text = text[start[0]:]
	}
	return changes, strings.TrimSpace(text), nil
}

// Show returns a saved plan, parsed and as JSON. Both hold secrets in clear.
func (c *CLI) Show(ctx context.Context, file string) (plan *tfjson.Plan, raw []byte, err error) {
	var out bytes.Buffer
	err = c.run(ctx, "show", &out, func(ctx context.Context) (err error) {
		plan, err = c.tf.ShowPlanFile(ctx, file, tfexec.JSONNumber(true))
		return err
	})
	return plan, out.Bytes(), err
}

// Apply applies a saved plan.
func (c *CLI) Apply(ctx context.Context, file string) error {
	return c.run(ctx, "apply", c.log(), func(ctx context.Context) error {
		return c.tf.Apply(ctx, tfexec.DirOrPlan(file), tfexec.LockTimeout(c.LockTimeout), tfexec.Parallelism(c.parallelism))
	})
}
