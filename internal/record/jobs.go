package record

import "slices"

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
	// LastStart is the Entry.LastStart that held when the plan was made.
	LastStart string `json:"last_start,omitempty"`
	// HasLedger says that LastStart covers every build, and not only this one.
	HasLedger bool `json:"has_token,omitempty"`
	// Destroys and Warnings are the first few, for a group's block.
	Destroys []string `json:"destroys,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Launched becomes the entry's when the plan is applied, and so do Handed, Read and Left.
	Launched []string          `json:"launched,omitempty"`
	Handed   map[string]string `json:"handed,omitempty"`
	Read     map[ID]int64      `json:"read,omitempty"`
	Left     []Copy            `json:"left,omitempty"`
	// Dropped holds the AMIs that the stack launched before, and no longer will. Warned holds those whose marks it has warned of.
	Dropped []string `json:"dropped,omitempty"`
	Warned  []string `json:"warned,omitempty"`
	// Groups are the autoscaling groups that it keeps. KeepsOld says why some hosts will not take a new image.
	Groups   []Rollout `json:"groups,omitempty"`
	KeepsOld string    `json:"keeps_old,omitempty"`
	// Revision is that of the entry when the plan was made.
	Revision int64 `json:"revision,omitempty"`
	// Outside says that something which the ledger has not heard of had written the state.
	Outside bool `json:"outside,omitempty"`
	// Rules are those that it was made and put to approval under, and Tip their commit. A released version's plan has neither.
	Rules *Rules `json:"rules,omitempty"`
	Tip   string `json:"tip,omitempty"`
	// Approver names the reviewers whose approval of the pull request stands in for a block.
	Approver string `json:"approver,omitempty"`
	// AnsweredEarly says that the upfront block was answered before this plan existed.
	AnsweredEarly bool `json:"answered_early,omitempty"`
}

// Outcome is how a task ended that wrote no entry.
type Outcome string

// The outcomes.
const (
	// NotNeeded counts as settled.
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

// Plus returns the sum of two tallies.
func (c Counts) Plus(o Counts) Counts {
	added := o.each()
	for i, count := range c.each() {
		*count += *added[i]
	}
	return c
}

// each is in the order of a progress key, which may only grow at its end.
func (c *Counts) each() [10]*int {
	return [...]*int{&c.Add, &c.Change, &c.Replace, &c.Destroy, &c.Other, &c.Invoke, &c.Move, &c.Import, &c.Forget, &c.Output}
}

// Counts tallies a plan's changes. A replacement counts under Replace alone.
type Counts struct {
	Add     int `json:"add,omitempty"`
	Change  int `json:"change,omitempty"`
	Replace int `json:"replace,omitempty"`
	Destroy int `json:"destroy,omitempty"`
	// Invoke counts the runs of action blocks.
	Invoke int `json:"invoke,omitempty"`
	Move   int `json:"move,omitempty"`
	Import int `json:"import,omitempty"`
	Forget int `json:"forget,omitempty"`
	Output int `json:"output,omitempty"`
	// Other counts the changes of an unknown kind. Earlier releases counted the last four here too.
	Other int `json:"other,omitempty"`
}

// AMI is one member of an image's set.
type AMI struct {
	ID     string `json:"id"`
	Region string `json:"region"`
	// Source is the Packer source that made it, as "amazon-ebs.web".
	Source string `json:"source"`
}

// IDsOf returns the ids of a set, sorted.
func IDsOf(amis []AMI) (ids []string) {
	for _, ami := range amis {
		ids = append(ids, ami.ID)
	}
	slices.Sort(ids)
	return ids
}

// AMIStatus is one of the project's own AMIs, as EC2 shows it now. It is never stored.
type AMIStatus struct {
	AMI
	Image                         string
	Available, Published, Revoked bool
	// WithdrawnBy is the number of the build that rolled back from it, or 0.
	WithdrawnBy int
	// FailedIn names the stack whose rollout or checks it has failed.
	FailedIn string
}
