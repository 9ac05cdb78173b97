package stack

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"pipeline-gen/internal/decide"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/terraform"
)

// guardLocalState refuses a state that would be lost with the agent's checkout.
func (r *session) guardLocalState() error {
	path := r.backend.LocalPath
	if path == "" || !r.Disposable || !within(r.Checkout, path) {
		return nil
	}
	if !r.settings.EphemeralState {
		return fmt.Errorf("its state %s is a file in the agent's checkout, so it would be lost and the next run would create everything again.\n"+
			"Give it a remote backend. If it imports all that it has on every run, set `ephemeral_state: true`", r.backend.Location)
	}
	r.preserve(path)
	r.preserve(path + ".backup")
	return nil
}

func within(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

// guardLineage refuses a state that is not the one that history knows.
func (r *session) guardLineage(state record.State, known *record.Claim) error {
	if known == nil || known.State == nil || known.State.Resources == 0 || r.settings.EphemeralState {
		return nil
	}
	// An apply that died may have got anywhere, but cannot have changed the lineage.
	emptied := state.Resources == 0 && (known.Phase != record.Started || state.Lineage == "")
	var found string
	switch {
	case emptied:
		found = "is empty, but build %d left %s in it"
	case state.Lineage != known.State.Lineage:
		found = "is of another lineage than the one in which build %d left %s"
	default:
		return nil
	}
	resources := fmt.Sprintf("%d resources", known.State.Resources)
	if known.State.Resources == 1 {
		resources = "1 resource"
	}
	return fmt.Errorf("state %s "+found+".\nCheck the backend key and workspace. If the state is meant to be new, start a build with %s=%s",
		r.backend.Location, known.Build.Number, resources, decide.NewStateVariable, r.stack.Name)
}

// guardWorkspace refuses an empty default workspace beside one that is in use: most likely none was chosen by mistake.
func (r *session) guardWorkspace(ctx context.Context, request PlanRequest, state terraform.State, plan *Plan) error {
	if !state.IsEmpty() || r.settings.Workspace != "" || r.getenv("TF_WORKSPACE") != "" || r.backend.MayRunRemotely {
		return nil
	}
	switch other, err := r.tf.WorkspaceInUse(ctx); {
	case request.NewState && (err != nil || other != ""):
		plan.Warnings = append(plan.Warnings, notice.DefaultWorkspaceAccepted.With(decide.NewStateVariable))
	case err != nil:
		return fmt.Errorf("its default workspace is empty, and the others cannot be read: %w.\nSet the stack's `workspace`, to `default` if that one is meant", err)
	case other != "":
		return fmt.Errorf("its default workspace is empty, while workspace %s has a state, so this would make a second copy of everything.\n"+
			"Set the stack's `workspace`. If the default one is meant, write `workspace: default`, or run it once with %s=%s", other, decide.NewStateVariable, r.stack.Name)
	}
	return nil
}

// warnings lists what is unusual about how a plan was asked for.
func (r *session) warnings(request PlanRequest, state record.State) []notice.Warning {
	var warnings []notice.Warning
	if state.Resources == 0 && !request.Destroy {
		warnings = append(warnings, notice.EmptyState.With(r.backend.Location))
	}
	if request.Destroy {
		warnings = append(warnings, notice.DestroyRequested.With())
	}
	if request.Destroy && len(request.Dependents) > 0 {
		warnings = append(warnings, notice.HasDependents.With(strings.Join(record.Abridge(request.Dependents, 10), "`, `")))
	}
	for _, address := range request.Replace {
		warnings = append(warnings, notice.ReplaceRequested.With(address))
	}
	if keys := r.settings.Unexpanded(); keys != "" {
		warnings = append(warnings, notice.Unexpanded.With("", keys))
	}
	for _, name := range r.tf.IgnoredArgs {
		warning := notice.ArgsIgnored.With(name)
		fmt.Fprintln(r.Log, warning)
		warnings = append(warnings, warning)
	}
	return warnings
}

// guardProtected refuses to destroy or replace what `protect` names.
func (r *session) guardProtected(shown *tfjson.Plan, plan *Plan, unprotect bool) error {
	var patterns []*regexp.Regexp
	for _, glob := range r.settings.Protect {
		pattern := addressPattern(glob)
		patterns = append(patterns, pattern)
		// A glob may be meant for other stacks too; one address that matches nothing is more likely a slip.
		exists := slices.ContainsFunc(shown.ResourceChanges, func(change *tfjson.ResourceChange) bool { return pattern.MatchString(change.Address) })
		if !exists && !strings.ContainsAny(glob, "*?") && plan.Counts.Destroy+plan.Counts.Replace > 0 {
			plan.Warnings = append(plan.Warnings, notice.ProtectMatchesNothing.With(glob))
		}
	}
	var hit []string
	for _, change := range plan.Resources {
		protects := func(pattern *regexp.Regexp) bool {
			return pattern.MatchString(change.Address) || change.From != "" && pattern.MatchString(change.From)
		}
		if (change.Action == Destroy || change.Action == Replace) && slices.ContainsFunc(patterns, protects) {
			hit = append(hit, change.Name())
		}
	}
	if len(hit) == 0 {
		return nil
	}
	list := strings.Join(record.Abridge(hit, 10), ", ")
	if unprotect {
		plan.Warnings = append(plan.Warnings, notice.Unprotected.With(decide.UnprotectVariable, list))
		return nil
	}
	return fmt.Errorf("the plan destroys or replaces %s, which `protect` names.\nIf that is meant, run it again with %s=%s", list, decide.UnprotectVariable, r.stack.Name)
}

// addressPattern matches a glob at any depth of modules, and whatever lies
// within what it matches. Brackets are an address's own, not a character class.
func addressPattern(glob string) *regexp.Regexp {
	const modules = `(?:module\.[^.\[]+(?:\[(?:"(?:[^"\\]|\\.)*"|\d+)\])?\.)*`
	wild := strings.NewReplacer(`\*`, `.*`, `\?`, `.`).Replace(regexp.QuoteMeta(glob))
	return regexp.MustCompile(`^` + modules + wild + `(?:$|[.\[])`)
}

var amiID = regexp.MustCompile(`\bami-[0-9a-f]{8,17}\b`)

// guardLaunches returns the project's AMIs that a plan launches. It warns of
// one that is unpublished, and refuses one that cannot be used.
func (r *session) guardLaunches(ctx context.Context, request PlanRequest, shown *tfjson.Plan, plan *Plan) ([]record.AMI, error) {
	var ids, regions []string
	// One that was handed over counts even where the plan shows it only encoded, as in user data.
	if !request.Destroy {
		ids = slices.Collect(maps.Values(request.ImageVars))
	}
	for _, change := range shown.ResourceChanges {
		if change.Change.Actions.NoOp() {
			continue
		}
		// An instance that keeps its AMI launches nothing, and may well outlive it.
		keepsImage := change.Type == "aws_instance" && change.Change.Actions.Update()
		eachString(change.Change.After, func(value string) {
			if found := amiID.FindAllString(value, -1); len(found) > 0 && !keepsImage {
				ids = append(ids, found...)
				if region, _ := object(change.Change.After)["region"].(string); region != "" {
					regions = append(regions, region)
				}
			}
		})
	}
	if len(ids) == 0 {
		return nil, nil
	}
	found, err := r.FindAMIs(ctx, unique(ids), unique(regions))
	if err != nil {
		fmt.Fprintf(r.Log, "Looking up the plan's AMIs: %v\n", err)
		plan.Warnings = append(plan.Warnings, notice.AMIsUnchecked.With())
		return nil, nil
	}
	var ours []record.AMI
	for _, ami := range found {
		if err := unusable(ami); err != nil {
			return nil, err
		}
		if !ami.Published {
			plan.Warnings = append(plan.Warnings, notice.LaunchesUnpublished.With(ami.ID, ami.Image))
		}
		ours = append(ours, ami.AMI)
	}
	return ours, nil
}

// guardStillLaunchable checks again, since a saved plan keeps an AMI's id whatever becomes of it.
func (r *session) guardStillLaunchable(ctx context.Context, amis []record.AMI) error {
	if len(amis) == 0 {
		return nil
	}
	var ids, regions []string
	for _, ami := range amis {
		ids, regions = append(ids, ami.ID), append(regions, ami.Region)
	}
	found, err := r.FindAMIs(ctx, ids, unique(regions))
	if err != nil {
		return fmt.Errorf("checking the plan's AMIs: %w", err)
	}
	for _, id := range ids {
		at := slices.IndexFunc(found, func(ami AMI) bool { return ami.ID == id })
		if at < 0 {
			return fmt.Errorf("the plan launches %s, which no longer exists.\n%s", id, newImageAdvice)
		}
		if err := unusable(found[at]); err != nil {
			return err
		}
	}
	return nil
}

const newImageAdvice = "Start a New Build, which publishes a usable image and plans again"

func unusable(ami AMI) error {
	switch {
	case ami.Revoked:
		return fmt.Errorf("the plan launches %s of image %s, which is revoked.\n%s", ami.ID, ami.Image, newImageAdvice)
	case !ami.Available:
		return fmt.Errorf("the plan launches %s of image %s, which is not available.\n%s", ami.ID, ami.Image, newImageAdvice)
	}
	return nil
}

// dependsOnPath returns the address of a changed resource whose values hold dir, or "".
// Applied elsewhere, such a plan fails halfway.
func dependsOnPath(shown *tfjson.Plan, dir string) (address string) {
	mention := regexp.MustCompile(`(^|[^\w./-]|://)` + regexp.QuoteMeta(dir) + `($|[^\w.-])`)
	for _, change := range shown.ResourceChanges {
		if change.Change.Actions.NoOp() {
			continue
		}
		eachString(change.Change.After, func(value string) {
			if address == "" && strings.Contains(value, dir) && mention.MatchString(value) {
				address = change.Address
			}
		})
	}
	return address
}

func unique(values []string) []string {
	slices.Sort(values)
	return slices.Compact(values)
}
