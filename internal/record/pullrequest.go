package record

// PullRequest is the pull request that a preview is of, or that a deploy build's commit merged.
type PullRequest struct {
	Number int `json:"number"`
	// Preview is the build that last previewed a merged pull request, and PreviewID its id. Both are empty when none
	// was found.
	Preview   BuildRef `json:"preview,omitzero"`
	PreviewID string   `json:"preview_id,omitempty"`
	// Approvers is set only when the merge meets every condition of `approval: reviewed`.
	Approvers []string `json:"approvers,omitempty"`
}

// Shown is what a plan showed, for the pull request's comment and for comparing a later plan with it.
type Shown struct {
	// Changes are the first few, the most dangerous first. More counts the rest.
	Changes []ShownChange `json:"changes,omitempty"`
	More    int           `json:"more,omitempty"`
	// Digest covers every change. It is empty for a plan that was refused, and for a forecast.
	Digest   string   `json:"digest,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Because is the cause of a forecast, and Said what the advice commands or a failed policy printed.
	Because string `json:"because,omitempty"`
	Said    string `json:"said,omitempty"`
	// Compared says how a deploy build's plan compares with the preview's, and Differs that it is not the same.
	Compared string `json:"compared,omitempty"`
	Differs  bool   `json:"differs,omitempty"`
}

// ShownChange is what a plan does to one address.
type ShownChange struct {
	Action  string `json:"action"`
	Address string `json:"address"`
	// Digest covers the values that the build's page shows as changing, and no others.
	Digest string `json:"digest,omitempty"`
	// Hidden says that something changes which Digest leaves out, such as a sensitive value.
	Hidden bool `json:"hidden,omitempty"`
}

// Shown is the key of a stack's Shown record.
func (k Keys) Shown(stack string) string { return k.of(StackItem(stack), "shown") }

// Shown reads what a stack's latest plan showed.
func (r Reader) Shown(stack string) (*Shown, error) { return read[Shown](r, r.Keys.Shown(stack)) }

// PlanText is the key of a plan's wording. It is plain text, never compressed, so that the agent can redact it.
func (k Keys) PlanText(stack string) string { return k.of(StackItem(stack), "text") }

// Failure is the key of the cause of an item's last failure, as plain text.
func (k Keys) Failure(item Item) string { return k.of(item, "failure") }

// Commented is the key of the highest attempt number among the comment steps that have started. It is not set until the
// build's closing comment step has started.
func (k Keys) Commented(buildID string) string {
	return keyPrefix + "commented:" + hash(k.Project, buildID)
}

// PullRequest is the key that finds previews by their pull request's number.
func (k Keys) PullRequest() string { return keyPrefix + k.ID(k.Project) + ":pull-request" }

// Head is the meta-data that finds a pull request's previews by their commit, even after a rebase.
func (k Keys) Head(authored, message string) (key, value string) {
	return keyPrefix + k.ID(k.Project) + ":head", hash(authored, message)
}
