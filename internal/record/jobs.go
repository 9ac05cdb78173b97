package record

// BuildRef points to a build.
type BuildRef struct {
	Number int    `json:"number,omitempty"`
	URL    string `json:"url,omitempty"`
}

// Built is the set that an image's build job found or made.
type Built struct {
	AMIs []AMI `json:"amis,omitempty"`
	// MadeBy is the URL of the build that ran Packer; empty for a terminal.
	MadeBy string `json:"made_by,omitempty"`
	// Failed says that the job ended without a set.
	Failed bool `json:"failed,omitempty"`
}

// Plan is what a stack's plan job found on a deploy build.
type Plan struct {
	Job     string `json:"job"`
	Changes bool   `json:"changes"`
	Counts  Counts `json:"counts,omitzero"`
	// Ask is whether the apply waits for a block.
	Ask      bool   `json:"ask,omitempty"`
	Artifact string `json:"artifact,omitempty"`
	SHA256   string `json:"sha256,omitempty"`
	// LastStart is the entry's LastStart when the plan was made. If the apply finds another, the plan is stale.
	LastStart string `json:"last_start,omitempty"`
	// HasLedger says that LastStart covers every build, and not only this one.
	HasLedger bool `json:"has_token,omitempty"`
	// Destroys and Warnings are the first few, for a group's block.
	Destroys []string `json:"destroys,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Launched, Handed, Read and Left are copied to the entry when the plan is applied.
	Launched []string          `json:"launched,omitempty"`
	Handed   map[string]string `json:"handed,omitempty"`
	Read     map[ID]int64      `json:"read,omitempty"`
	Left     []Copy            `json:"left,omitempty"`
	// Dropped holds the AMIs that the stack launched before, and no longer will. Warned holds the failed or withdrawn
	// AMIs that the plan has warned of.
	Dropped []string `json:"dropped,omitempty"`
	Warned  []string `json:"warned,omitempty"`
	// Groups are the autoscaling groups that exist after the plan. KeepsOld says why some hosts will not take a new
	// image.
	Groups   []Rollout `json:"groups,omitempty"`
	KeepsOld string    `json:"keeps_old,omitempty"`
	// Revision is that of the entry when the plan was made.
	Revision int64 `json:"revision,omitempty"`
	// Outside says that something which the ledger has not heard of had written the state.
	Outside bool `json:"outside,omitempty"`
	// Rules are the rules under which the plan was made and put to approval, and Tip is the commit that they came from.
	// A plan of a release before the ledger has neither.
	Rules *Rules `json:"rules,omitempty"`
	Tip   string `json:"tip,omitempty"`
	// Approver names the reviewers whose approval of the pull request stands in for a block.
	Approver string `json:"approver,omitempty"`
	// AnsweredEarly says that the upfront block was answered before this plan existed.
	AnsweredEarly bool `json:"answered_early,omitempty"`
}

// Outcome says how a task ended, if it wrote no entry.
type Outcome string

// The outcomes.
const (
	// NotNeeded means that there was nothing to do. The tasks after it go on as if it had settled.
	NotNeeded Outcome = "not-needed"
	// Held makes the tasks after it wait for the end of a freeze too.
	Held Outcome = "held"
)

// Group is what became of a block that several stacks share.
type Group struct {
	// Closed is false while its job is still reading the plans.
	Closed bool `json:"closed"`
	// Members are the stacks whose apply steps that job adds.
	Members []string `json:"members,omitempty"`
}
