package config

import (
	"strings"
	"time"
)

// StepKind names a kind of generated step under `steps:`.
type StepKind string

// The keys of `steps:`.
const (
	StepAll      StepKind = "all"
	StepImage    StepKind = "image"
	StepPublish  StepKind = "publish"
	StepValidate StepKind = "validate"
	StepPlan     StepKind = "plan"
	StepApprove  StepKind = "approve"
	StepApply    StepKind = "apply"
	StepComment  StepKind = "comment"
	// StepDrift lies over StepPlan in a drift check.
	StepDrift StepKind = "drift"
)

// The keys of `steps:` that hold those kinds again, for one kind of build.
const (
	OnPreview StepKind = "preview"
	OnDeploy  StepKind = "deploy"
)

// stepKinds holds the keys that `steps:` takes in each section, and at the top of the file.
var stepKinds = map[string][]StepKind{
	"":       {StepAll, StepImage, StepPublish, StepValidate, StepPlan, StepApprove, StepApply, StepDrift, StepComment},
	"images": {StepAll, StepImage, StepPublish, StepApprove},
	"stacks": {StepAll, StepValidate, StepPlan, StepApprove, StepApply, StepDrift},
}

// Steps holds Buildkite attributes to merge into generated steps. Values are
// JSON-like: map[string]any, []any and scalars.
type Steps map[StepKind]map[string]any

// For returns the layer that applies only to one kind of build.
func (s Steps) For(build StepKind) Steps {
	layer := Steps{}
	for kind, attributes := range s[build] {
		layer[StepKind(kind)], _ = attributes.(map[string]any)
	}
	return layer
}

// Checks are shell commands. Each must exit 0, but for advice.
type Checks struct {
	Lint   []string `key:"lint" kind:"text"`
	Policy []string `key:"policy" kind:"text" only:"stacks"`
	Advice []string `key:"advice" kind:"text" only:"stacks"`
	Verify []string `key:"verify" kind:"text"`
}

// Common is what images and stacks both take.
type Common struct {
	// Inputs are globs, in order; one that starts with "!" excludes.
	Inputs []string `key:"inputs" kind:"input-glob" merge:"append"`
	// Vars holds JSON-like values; numbers are json.Number, spelled as written.
	Vars     map[string]any    `key:"vars" kind:"variable" text:"verbatim"`
	VarFiles []string          `key:"var_files" kind:"path"`
	Env      map[string]string `key:"env" kind:"any-text" text:"verbatim"`
	// AgentEnv names the environment variables without which nothing is built or planned. They are in no fingerprint.
	AgentEnv []string `key:"agent_env" kind:"env-name" merge:"append"`
	Setup    []string `key:"setup" kind:"text"`
	Checks   Checks   `key:"checks"`
	Steps    Steps    `key:"steps"`
}

// ImageRef picks one AMI of an image. Region and Source may be empty.
type ImageRef struct {
	Image  string `key:"image" kind:"path"`
	Region string `key:"region" kind:"region"`
	Source string `key:"source" kind:"line"`
	// Channel is empty for the published image.
	Channel string `key:"channel" kind:"channel" only:"stacks"`
}

// Channel is a second tag that moves over an image's AMIs, behind `published`.
type Channel struct {
	// After holds names or globs of the stacks that run a set before the channel moves to it.
	After []string `key:"after" kind:"path"`
	// SSMParameter moves with the tag. It may be empty.
	SSMParameter string `key:"ssm_parameter" kind:"parameter"`
}

// ChannelName names an image's channel across the project, as "web:production".
func ChannelName(image, channel string) string { return image + ":" + channel }

// CutChannel undoes ChannelName. An image's name may hold a colon, and a channel's may not.
func CutChannel(name string) (image, channel string) {
	at := strings.LastIndex(name, ":")
	return name[:max(at, 0)], name[at+1:]
}

// Parent is the image that another is built from, and the Packer variable that takes its id.
type Parent struct {
	ImageRef
	Variable string `key:"variable" kind:"line"`
}

// Image is one image's resolved settings.
type Image struct {
	Common
	Template string  `key:"template" kind:"path"`
	Workdir  string  `key:"workdir" kind:"path"`
	Parent   *Parent `key:"parent" kind:"parent"`
	// Only holds the patterns for Packer's -only.
	Only []string `key:"only" kind:"sources"`
	// Regions are searched for this image's AMIs, beside those that its template names.
	Regions []string `key:"regions" kind:"region"`
	// Preview is empty unless the configuration overrides what previews do.
	Preview Preview `key:"preview" choices:"build,validate"`
	// Approval is empty unless the configuration overrides whether a deploy build asks first.
	Approval Approval `key:"approval" choices:"always,never"`
	// Role is assumed for pipeline-gen's own calls about this image, and not for Packer.
	Role string `key:"role" kind:"role"`
	// MaxAge is 0 when age alone never makes the image stale.
	MaxAge   time.Duration      `key:"max_age" kind:"age"`
	Channels map[string]Channel `key:"channels" kind:"channels"`
	// SSMParameter moves with the published tag. It may be empty.
	SSMParameter string `key:"ssm_parameter" kind:"parameter"`
}

// Preview says what a preview build does with a changed image or stack.
type Preview string

// The values of `preview:`.
const (
	PreviewBuild    Preview = "build"
	PreviewValidate Preview = "validate"
)

// Stack is one stack's resolved settings.
type Stack struct {
	Common
	Dir       string `key:"dir" kind:"path"`
	Binary    string `key:"binary" kind:"line" default:"terraform"`
	Workspace string `key:"workspace" kind:"line" text:"verbatim"`
	// BackendConfig entries are files or key=value pairs, as Terraform takes them.
	BackendConfig []string            `key:"backend_config" kind:"backend" text:"verbatim"`
	ImageVars     map[string]ImageRef `key:"image_vars" kind:"image"`
	Needs         []string            `key:"needs" kind:"path"`
	After         []string            `key:"after" kind:"path"`
	// ExternalStates names the terraform_remote_state blocks, or globs of addresses, whose states other repositories keep.
	ExternalStates []string  `key:"external_states" kind:"text" merge:"append"`
	ApplyStep      ApplyStep `key:"apply_step" choices:"on-change,upfront" default:"on-change"`
	// ValidateInPlan folds validation into the plan job.
	ValidateInPlan bool     `key:"validate_step" choices:"separate,in-plan" true:"in-plan"`
	Approval       Approval `key:"approval" choices:"always,destructive,reviewed,never" default:"always"`
	// ApprovalGroup names the stacks that share a block. Frozen is the reason for a freeze, or empty.
	ApprovalGroup string     `key:"approval_group" kind:"optional-line"`
	Frozen        string     `key:"frozen" kind:"reason"`
	Preview       Preview    `key:"preview" choices:"plan,validate"`
	PlanDetail    PlanDetail `key:"plan_detail" choices:"full,addresses" default:"full"`
	Protect       []string   `key:"protect" kind:"text" merge:"append"`
	// LockTimeout is a duration as Terraform spells it.
	LockTimeout    string `key:"lock_timeout" kind:"duration" default:"5m"`
	Manual         bool   `key:"manual" kind:"bool"`
	EphemeralState bool   `key:"ephemeral_state" kind:"bool"`
	Converge       bool   `key:"converge" kind:"bool"`
	// RolloutOff settles the stack at its apply, without waiting for its hosts.
	RolloutOff bool `key:"rollout" choices:"follow,off" true:"off"`
	// IgnoreDrift holds globs of ADDRESS or ADDRESS.ATTRIBUTE.
	IgnoreDrift []string `key:"ignore_drift" kind:"text" merge:"append"`
}

// ApplyStep says when a stack's block and apply steps enter the build.
type ApplyStep string

// The values of `apply_step:`.
const (
	ApplyOnChange ApplyStep = "on-change"
	ApplyUpfront  ApplyStep = "upfront"
)

// Approval says which plans, or which images, wait for a person.
type Approval string

// The values of `approval:`.
const (
	ApprovalAlways      Approval = "always"
	ApprovalDestructive Approval = "destructive"
	ApprovalReviewed    Approval = "reviewed"
	ApprovalNever       Approval = "never"
)

// PlanDetail says how much of Terraform's output reaches logs and annotations.
type PlanDetail string

// The values of `plan_detail:`.
const (
	DetailFull      PlanDetail = "full"
	DetailAddresses PlanDetail = "addresses"
)
