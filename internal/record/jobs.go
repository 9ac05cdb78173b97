package record

import (
	"time"
)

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
	// LastStart is the Claim.LastStart that held when the plan was made.
	LastStart string `json:"last_start,omitempty"`
	// HasToken says that LastStart covers every build, and not only this one.
	HasToken bool `json:"has_token,omitempty"`
	// Destroys and Warnings are the first few, for a group's block.
	Destroys []string `json:"destroys,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Outputs is the claim's, as far as the plan job could tell.
	Outputs *Outputs `json:"outputs,omitempty"`
	// Launched becomes the claim's when the plan is applied.
	Launched []string `json:"launched,omitempty"`
	// Approver names the reviewers whose approval of the pull request stands in for a block.
	Approver string `json:"approver,omitempty"`
	// AnsweredEarly says that the upfront block was answered before this plan existed.
	AnsweredEarly bool `json:"answered_early,omitempty"`
}

// Group is what became of a block that several stacks share.
type Group struct {
	// Closed is false while its job is still reading the plans.
	Closed bool `json:"closed"`
	// Members are the stacks whose apply steps that job adds.
	Members []string `json:"members,omitempty"`
}

// Plus returns the sum of two tallies.
func (c Counts) Plus(o Counts) Counts {
	return Counts{c.Add + o.Add, c.Change + o.Change, c.Replace + o.Replace, c.Destroy + o.Destroy, c.Invoke + o.Invoke, c.Other + o.Other}
}

// Counts tallies a plan's changes. A replacement counts under Replace alone.
type Counts struct {
	Add     int `json:"add,omitempty"`
	Change  int `json:"change,omitempty"`
	Replace int `json:"replace,omitempty"`
	Destroy int `json:"destroy,omitempty"`
	// Invoke counts the runs of action blocks.
	Invoke int `json:"invoke,omitempty"`
	// Other counts moves, imports, forgotten resources and outputs.
	Other int `json:"other,omitempty"`
}

// Phase is how far a build got with an item.
type Phase string

// The phases, in order.
const (
	// Started is written before the first side effect.
	Started Phase = "started"
	// Applied means that only the checks after apply remain.
	Applied Phase = "applied"
	Settled Phase = "settled"
)

// Claim says that a deploy build has started or settled an item, which bars
// every older build from it. Each claim carries forward what the one before it
// knew, so the newest tells the item's whole story.
type Claim struct {
	Phase Phase    `json:"phase"`
	Build BuildRef `json:"build"`

	// LastStart is the id of the last apply job that started on the stack, in any build.
	LastStart string `json:"last_start,omitempty"`
	// Plan is the id of the job whose plan this build started to apply.
	Plan        string `json:"plan,omitempty"`
	StateBefore *State `json:"state_before,omitempty"`
	// State is the stack's state as last seen.
	State     *State `json:"state,omitempty"`
	LastApply *Apply `json:"last_apply,omitempty"`

	// Outputs is nil where it is not known which of them moved.
	Outputs *Outputs `json:"outputs,omitempty"`

	// Launched holds the ids of the AMIs that a stack was handed or looked up, when it was last applied or found unchanged.
	Launched []string `json:"launched,omitempty"`
	// AMIs is the set being published or promoted, and Replaces those published before it.
	AMIs     []AMI `json:"amis,omitempty"`
	Replaces []AMI `json:"replaces,omitempty"`
}

// Outputs names all of a stack's outputs that have moved since an earlier build settled it. It holds no value, and no hash of one.
type Outputs struct {
	Since int      `json:"since"`
	Moved []string `json:"moved,omitempty"`
}

// IsSettled is false for a nil claim.
func (c *Claim) IsSettled() bool { return c != nil && c.Phase == Settled }

// State identifies one version of a Terraform state, and holds none of its values.
type State struct {
	Lineage   string `json:"lineage,omitempty"`
	Serial    uint64 `json:"serial"`
	Resources int    `json:"resources"`
	// Holds is a digest of its resources' ids, which a copy at another address shares. It is empty when they have none.
	Holds string `json:"holds,omitempty"`
}

// Apply is one finished apply.
type Apply struct {
	Commit   string   `json:"commit"`
	Build    BuildRef `json:"build"`
	Proposer string   `json:"proposer,omitempty"`
	// Approver is empty when the plan needed no approval.
	Approver   string    `json:"approver,omitempty"`
	ApprovedAt time.Time `json:"approved_at,omitzero"`
	At         time.Time `json:"at"`
}

// AMI is one member of an image's set.
type AMI struct {
	ID     string `json:"id"`
	Region string `json:"region"`
	// Source is the Packer source that made it, as "amazon-ebs.web".
	Source string `json:"source"`
}

// AMIStatus is one of the project's own AMIs, as EC2 shows it now. It is never stored.
type AMIStatus struct {
	AMI
	Image                         string
	Available, Published, Revoked bool
	// WithdrawnBy is the number of the build that rolled back from it, or 0.
	WithdrawnBy int
}
