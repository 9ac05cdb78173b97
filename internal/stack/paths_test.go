package stack

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/testkit"
)

func TestACheckoutsPathIsFoundWhereverThePlanHoldsIt(t *testing.T) {
	const disk = `resource "terraform_data" "disk" {}` + "\n"
	const named = `data "local_file" "it" { filename = abspath("boot.tpl") }` + "\n"
	for holder, code := range map[string]string{
		"var.template":       `resource "terraform_data" "a" { input = templatefile(var.template, { disk = terraform_data.disk.id }) }` + "\n" + `variable "template" {}`,
		"data.local_file.it": named + `resource "terraform_data" "a" { input = templatefile(data.local_file.it.filename, { disk = terraform_data.disk.id }) }`,
		"terraform_data.a":   `resource "terraform_data" "a" { input = base64gzip("cd ${abspath(path.root)}") }`,
		"":                   named + `resource "terraform_data" "a" { input = data.local_file.it.content }`,
	} {
		t.Run(holder, func(t *testing.T) {
			b := newBench(t, disk+code)
			b.providers("local")
			b.files["app/boot.tpl"], b.stack.Settings.Setup = "mount ${disk}", []string{`echo "TF_VAR_template=$PWD/app/boot.tpl" >>"$PIPELINE_GEN_ENV"`}
			plan := b.plan()
			if holder == "" {
				testkit.Must(t, b.apply(plan, ApplyRequest{}))
				return
			}
			wantText(t, plan.Warnings, "`"+holder+"` holds the checkout's absolute path")
			b.wantUntouched(plan, "absolute path "+b.last.Checkout)
		})
	}
}

func TestAFileOutsideTheCheckoutIsMissedBeforeTheApplyStarts(t *testing.T) {
	const packs = `data "external" "zip" { program = ["sh", "-c", "echo code >$SCRATCH/code.zip; echo {\\\"path\\\": \\\"$SCRATCH/code.zip\\\"}"] }` + "\n"
	const copies = `resource "local_file" "copy" {
  source   = "${var.scratch}/code.zip"
  filename = "${var.scratch}/copy"
}`
	for name, test := range map[string]struct {
		code, setup string
		warns       bool
	}{
		"a data source names it":  {code: packs + `resource "terraform_data" "a" { input = data.external.zip.result.path }`, warns: true},
		"only a resource does":    {code: strings.Replace(packs, `$SCRATCH/code.zip\\`, `none\\`, 1) + copies, warns: true},
		"setup wrote it":          {code: copies, setup: `[ -e "$SCRATCH/once" ] || touch "$SCRATCH/once" "$SCRATCH/code.zip"`},
		"only a variable does so": {code: oneResource + "\n" + `variable "zip" {}`, setup: `[ -e "$SCRATCH/once" ] || touch "$SCRATCH/once" "$SCRATCH/code.zip"`},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, test.code)
			b.providers("external", "local")
			b.stack.Settings.Setup, b.stack.Settings.Env = []string{test.setup}, files{"TF_VAR_zip": b.scratch + "/code.zip"}
			plan := b.plan()
			if strings.Contains(fmt.Sprint(plan.Warnings), "code.zip") != test.warns {
				t.Errorf("it warned of %v", plan.Warnings)
			}
			testkit.Must(t, os.Remove(b.scratch+"/code.zip"))
			b.wantUntouched(plan, b.scratch+"/code.zip, which is missing")
		})
	}
}

func TestAShortGracePeriodIsNotedWithoutAsking(t *testing.T) {
	b := newBench(t, oneResource)
	b.deploy()
	b.adjust = func(s *Service) { s.CancelWarning = notice.Warning{Text: "Too short."} }
	plan := b.code(strings.Replace(oneResource, "one", "two", 1)).deploy()
	if wantText(t, plan.Notes, "Too short."); !plan.Harmless() {
		t.Errorf("it asks: %v", plan.Warnings)
	}
	wantText(t, b.log.text.String(), "Warning: Too short.")
}
