package config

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
)

// Steps holds Buildkite attributes to merge into generated steps. Values are
// JSON-like: map[string]any, []any and scalars.
type Steps map[StepKind]map[string]any

// Checks are shell commands; each must exit 0.
type Checks struct {
	Lint   []string
	Policy []string
	Verify []string
}

// Common is what images and stacks both take.
type Common struct {
	// Inputs are globs, in order; one that starts with "!" excludes.
	Inputs []string
	// Vars holds JSON-like values; numbers are json.Number, spelled as written.
	Vars     map[string]any
	VarFiles []string
	Env      map[string]string
	Setup    []string
	Checks   Checks
	Steps    Steps
}

// ImageRef picks one AMI of an image. Region and Source may be empty.
type ImageRef struct {
	Image  string
	Region string
	Source string
}

// Parent is the image that another is built from, and the Packer variable that takes its id.
type Parent struct {
	ImageRef
	Variable string
}

// Image is one image's resolved settings.
type Image struct {
	Common
	Template string
	Workdir  string
	Parent   *Parent
	// Regions are searched for this image's AMIs, beside those that its template names.
	Regions []string
	// Preview is empty unless the configuration overrides what previews do.
	Preview Preview
}

// Preview says what a preview build does with a changed image.
type Preview string

// The values of `preview:`.
const (
	PreviewBuild    Preview = "build"
	PreviewValidate Preview = "validate"
)

// Stack is one stack's resolved settings.
type Stack struct {
	Common
	Dir string
	// Binary defaults to "terraform".
	Binary    string
	Workspace string
	// BackendConfig entries are files or key=value pairs, as Terraform takes them.
	BackendConfig []string
	ImageVars     map[string]ImageRef
	Needs         []string
	After         []string
	ApplyStep     ApplyStep
	Approval      Approval
	PlanDetail    PlanDetail
	Protect       []string
	// LockTimeout is a duration as Terraform spells it; the default is "5m".
	LockTimeout    string
	Manual         bool
	EphemeralState bool
	Converge       bool
}

// ApplyStep says when a stack's block and apply steps enter the build.
type ApplyStep string

// The values of `apply_step:`; the first is the default.
const (
	ApplyOnChange ApplyStep = "on-change"
	ApplyUpfront  ApplyStep = "upfront"
)

// Approval says which plans wait for a person.
type Approval string

// The values of `approval:`; the first is the default.
const (
	ApprovalAlways      Approval = "always"
	ApprovalDestructive Approval = "destructive"
)

// PlanDetail says how much of Terraform's output reaches logs and annotations.
type PlanDetail string

// The values of `plan_detail:`; the first is the default.
const (
	DetailFull      PlanDetail = "full"
	DetailAddresses PlanDetail = "addresses"
)
