package record

import "slices"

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
