package terraform

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"regexp"
	"strings"

	"github.com/hashicorp/terraform-exec/tfexec"
	tfjson "github.com/hashicorp/terraform-json"
)

// ErrRemoteExecution is a workspace whose plans and applies run on HCP Terraform's own workers.
var ErrRemoteExecution = errors.New("its workspace runs Terraform remotely")

// PlanOptions says what to plan.
type PlanOptions struct {
	// Out is an absolute path that must not exist: a plan that fails early leaves an older file in place.
	Out     string
	Destroy bool
	Replace []string
	// MayBeRemote says that the backend is one that can run Terraform elsewhere.
	MayBeRemote bool
}

// Planned is what a plan printed.
type Planned struct {
	Changes bool
	// Text is the plan as the tool words it; empty when values are hidden.
	Text     string
	Warnings []Warning
}

var notLocal = regexp.MustCompile(`^(Custom parallelism values are|Saving a generated plan is) currently not supported`)

// Plan saves a plan.
func (c *CLI) Plan(ctx context.Context, plan PlanOptions) (planned Planned, err error) {
	parallelism := c.parallelism
	if plan.MayBeRemote && parallelism == defaultParallelism {
		// Remote execution refuses any other number before it queues a run, which is how it is told from local.
		parallelism--
	}
	options := []tfexec.PlanOption{
		tfexec.Lock(!c.NoLock), tfexec.LockTimeout(c.LockTimeout), tfexec.Parallelism(parallelism),
		tfexec.Out(plan.Out), tfexec.Destroy(plan.Destroy),
	}
	for _, address := range plan.Replace {
		options = append(options, tfexec.Replace(address))
	}
	out := &planOutput{log: c.Secrets.Writer(c.log())}
	err = c.run(ctx, call{command: "plan", raw: out}, func(ctx context.Context) (err error) {
		planned.Changes, err = c.tf.Plan(ctx, options...)
		return err
	})
	out.log.Flush()
	text := c.hidePlan(ctx, out.plan.String(), plan.Out)
	c.logLines(text)
	if plan.MayBeRemote && (Says(err, notLocal) || startsWith(plan.Out, remotePlan)) {
		return Planned{}, ErrRemoteExecution
	}
	if err != nil {
		return Planned{}, err
	}
	whole := c.Secrets.Hide(out.progress.String()) + text
	planned.Warnings = warningsIn(whole, c.HideValues)
	if !c.HideValues {
		planned.Text = strings.TrimSpace(cmp.Or(text, whole))
	}
	return planned, nil
}

// The starts of a plan file that only points to a run, and of one that is not encrypted.
const remotePlan, zipArchive = `{"remote_plan_format"`, "PK"

func startsWith(file, start string) bool {
	content, _ := os.ReadFile(file)
	return bytes.HasPrefix(content, []byte(start))
}

// Show returns a saved plan, parsed and as JSON. Both hold secrets in clear.
func (c *CLI) Show(ctx context.Context, file string) (plan *tfjson.Plan, raw []byte, err error) {
	var out bytes.Buffer
	err = c.run(ctx, call{command: "show", raw: &out}, func(ctx context.Context) (err error) {
		plan, err = c.tf.ShowPlanFile(ctx, file, tfexec.JSONNumber(true))
		return err
	})
	return plan, out.Bytes(), err
}

// Apply applies a saved plan. OpenTofu before 1.11 takes no var file with one, yet may need
// a variable to decrypt it. Only then is asEnv called, for the variables as TF_VAR_ sets them.
func (c *CLI) Apply(ctx context.Context, file string, asEnv func() map[string]string) error {
	how := call{command: "apply", stdout: c.log()}
	if len(c.varFlags(ctx, how.command)) == 0 && !startsWith(file, zipArchive) {
		how.env = asEnv()
	}
	return c.run(ctx, how, func(ctx context.Context) error {
		return c.tf.Apply(ctx, tfexec.DirOrPlan(file), tfexec.LockTimeout(c.LockTimeout), tfexec.Parallelism(c.parallelism))
	})
}

// Warning is one that the tool printed with a plan.
type Warning struct {
	// Summary is its heading. It is empty when values are hidden, since a provider may put one there.
	Summary string
	// Place is an address, or a file and line; empty when it has neither.
	Place string
	// More is set when the tool folded others into it, as "and 2 more".
	More string
	// OfCheck says that it comes from a check block.
	OfCheck bool
}

var (
	warningAddress = regexp.MustCompile(`(?m)^  with (.+),$`)
	warningLine    = regexp.MustCompile(`(?m)^  on (\S+) line (\d+)(, in check )?`)
	warningMore    = regexp.MustCompile(`(?m)^\((and \w+ more) similar warnings? elsewhere\)`)
)

// warningsIn reads the tool's plain output. Its JSON has no warnings, and its -json log has no plan to read.
func warningsIn(output string, hideValues bool) (warnings []Warning) {
	for _, text := range strings.Split("\n"+output, "\nWarning: ")[1:] {
		var warning Warning
		heading, _, _ := strings.Cut(text, "\n")
		warning.OfCheck = strings.HasPrefix(heading, "Check block")
		if !hideValues {
			warning.Summary = strings.TrimRight(heading, ". ")
		}
		if match := warningLine.FindStringSubmatch(text); match != nil {
			warning.Place, warning.OfCheck = match[1]+":"+match[2], warning.OfCheck || match[3] != ""
		}
		if match := warningAddress.FindStringSubmatch(text); match != nil {
			warning.Place = match[1]
		}
		if match := warningMore.FindStringSubmatch(text); match != nil {
			warning.More = match[1]
		}
		warnings = append(warnings, warning)
	}
	return warnings
}
