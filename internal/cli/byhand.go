package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pipeline-gen/internal/bundle"
	"pipeline-gen/internal/decide"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/image"
	"pipeline-gen/internal/job"
	"pipeline-gen/internal/pipeline"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/report"
	"pipeline-gen/internal/stack"
)

func (p *project) stackNamed(typed string) (*graph.Stack, error) {
	g, err := p.Graph()
	if err != nil {
		return nil, err
	}
	name, err := p.match(g, typed, "stack", stackNames(g))
	return g.Stack(name), err
}

// warnOffBranch says when a change to production is made from code that is not the deploy branch's.
func (p *project) warnOffBranch(does string) {
	if branch := p.repo.CurrentBranch(); branch != "" && branch != p.deployBranch() {
		fmt.Fprintf(p.app.log, "Warning: this %s the code of branch %s, not of %s. A New Build of %[3]s would undo it.\n", does, branch, p.deployBranch())
	}
}

// plan plans a stack in a terminal, and prints its summary.
func (p *project) plan(ctx context.Context, target *graph.Stack, flags *planFlags, request stack.PlanRequest) (*stack.Plan, error) {
	g, err := p.Graph()
	if err != nil {
		return nil, err
	}
	requests, err := decide.ReadRequests(os.Getenv, g)
	if err != nil {
		return nil, err
	}
	request.Dependents = g.Dependents(target.Name)
	if requests.Drift {
		if request.Purpose == stack.ToApply {
			return nil, errors.New("a drift check saves and applies nothing.\nUnset PIPELINE_GEN_MODE")
		}
		request.Purpose = stack.ToFindDrift
	}
	request.Stack, request.Validate, request.Unprotect = target, true, requests.Unprotect.Has(target.Name)
	request.NewState = requests.NewState.Has(target.Name)
	request.Destroy, request.Replace = flags.destroy || requests.Destroy.Has(target.Name), slices.Concat(flags.replace, requests.Replace[target.Name])
	if request.ImageVars, err = p.imageVars(ctx, target, request.Purpose); err != nil {
		return nil, err
	}
	plan, err := p.stackService().Plan(ctx, request)
	if plan != nil {
		// Such an entry may be this stack's own settings, misspelled.
		plan.Warnings = append(plan.Warnings, g.Config.Unmatched(imageNames(g), stackNames(g))...)
		report.PlanText(p.app.stdout, p.app.style, target.Name, plan)
	}
	if err == nil && plan.RunsRemotely && request.Purpose == stack.ToApply {
		err = fmt.Errorf("%s: %w", target.Name, stack.ErrRunsRemotely)
	}
	if err == nil && requests.Drift && plan.Changes {
		err = &job.ExitError{Status: pipeline.ExitDrift, Err: fmt.Errorf("%s differs from its code", target.Name)}
	}
	return plan, err
}

// imageVars hands over what a build would: the published image to a plan that
// will be applied, and to a review the image of the present inputs. Each stands in for the other.
func (p *project) imageVars(ctx context.Context, target *graph.Stack, purpose stack.Purpose) (map[string]string, error) {
	images, err := p.imageService()
	if err != nil || len(target.Settings.ImageVars) == 0 {
		return nil, err
	}
	return job.ImageVars(target, images.DefaultRegion(ctx), func(name string) ([]record.AMI, error) {
		published, isPublished, err := images.Published(ctx, name)
		if err != nil {
			return nil, err
		}
		// An error here is a parent that has no image of its present inputs.
		present, isBuilt, _ := images.Find(ctx, image.Request{Name: name})
		if isBuilt && (purpose == stack.ToReview || !isPublished) {
			return present.AMIs, nil
		}
		if isPublished && !slices.Equal(present.AMIs, published.AMIs) {
			fmt.Fprintf(p.app.log, "The published image %s is used, which is not that of the present inputs. `image build` and `image publish` would make it so.\n", name)
		}
		return published.AMIs, nil
	})
}

func (p *project) planByHand(ctx context.Context, name string, flags *planFlags, out string) error {
	target, err := p.stackNamed(name)
	if err != nil {
		return err
	}
	if out == "" {
		_, err := p.plan(ctx, target, flags, stack.PlanRequest{Purpose: stack.ToReview})
		return err
	}
	key, err := p.app.key()
	if err != nil {
		return err
	}
	if err := clearOut(out); err != nil {
		return err
	}
	plan, err := p.plan(ctx, target, flags, stack.PlanRequest{Purpose: stack.ToApply})
	if err != nil {
		return err
	}
	saved := plan.Bundle
	if !plan.Changes {
		saved = &bundle.Bundle{Manifest: bundle.Manifest{Project: p.name, Stack: target.Name, Commit: p.commit, NoChanges: true}}
	}
	saved.Text = report.PlanFile(target.Name, plan)
	sealed, err := key.Seal(saved)
	if err != nil {
		return err
	}
	if err := os.WriteFile(out, sealed, 0o600); err != nil {
		return fmt.Errorf("saving the plan: %w", err)
	}
	if key == nil && plan.Changes {
		fmt.Fprintf(p.app.log, "Saved %s. It holds the whole state in clear, since %s is not set.\n", out, bundle.KeyVariable)
	} else {
		fmt.Fprintf(p.app.log, "Saved %s.\n", out)
	}
	return nil
}

// clearOut removes an older plan, which one that fails must not leave to be applied, and spares any other file.
func clearOut(out string) error {
	if _, err := os.Stat(filepath.Dir(out)); err != nil {
		return fmt.Errorf("--out names a directory that cannot be opened: %w", err)
	}
	if info, err := os.Stat(out); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	content, err := os.ReadFile(out)
	if err != nil {
		return err
	}
	if len(content) > 0 && !bundle.Resembles(content) {
		return fmt.Errorf("%s exists, and is not a plan from pipeline-gen.\nName another file with --out, or delete that one", out)
	}
	return os.Remove(out)
}

func (p *project) applyByHand(ctx context.Context, name string, flags *planFlags, savedAs string, yes bool) error {
	target, err := p.stackNamed(name)
	if err != nil {
		return err
	}
	request, stacks := stack.ApplyRequest{Stack: target}, p.stackService()
	if savedAs != "" {
		if request.Bundle, err = p.app.openBundle(savedAs); err != nil {
			return err
		}
		if err := stacks.CheckOrigin(target, request.Bundle); err != nil {
			return err
		}
		fmt.Fprint(p.app.stdout, report.Printable(string(request.Bundle.Text)))
		if request.Bundle.Manifest.NoChanges {
			return nil
		}
	} else {
		plan, err := p.plan(ctx, target, flags, stack.PlanRequest{Purpose: stack.ToApply, Verify: true})
		if err != nil || !plan.Changes {
			return err
		}
		request.Bundle = plan.Bundle
	}
	p.warnOffBranch("applies")
	if !yes {
		if err := p.app.confirm(ctx, "Apply this plan?"); err != nil {
			return err
		}
	}
	if err = stacks.Apply(ctx, request); errors.Is(err, stack.ErrStale) {
		return fmt.Errorf("%w.\nNothing was applied. Make a new plan", err)
	}
	return err
}

func (a *app) openBundle(file string) (*bundle.Bundle, error) {
	key, err := a.key()
	if err != nil {
		return nil, err
	}
	sealed, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no file %s.\nMake one with `pipeline-gen plan STACK --out FILE`, or download a plan job's artifact", file)
	}
	if err != nil {
		return nil, err
	}
	opened, err := key.Open(sealed)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return opened, nil
}

func (a *app) confirm(ctx context.Context, question string) error {
	answered := a.log.Ask(question + " Type yes:")
	defer answered()
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.stdin).ReadString('\n')
		answers <- line
	}()
	answer := ""
	select {
	case answer = <-answers:
	case <-ctx.Done():
	}
	if strings.EqualFold(strings.TrimSpace(answer), "yes") {
		return nil
	}
	if !strings.HasSuffix(answer, "\n") {
		fmt.Fprintln(a.stderr)
	}
	return errors.New("it was not approved, so nothing was changed.\nAnswer yes, or pass --yes")
}
