package record

import (
	"fmt"
	"slices"
	"time"
)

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
	Withdrawn                     Withdrawal
	// FailedIn names the stack whose rollout or checks it has failed.
	FailedIn string
}

// Withdrawal is a rollback from a set: by a build, or by a person in a terminal at a time. It is zero for none.
type Withdrawal struct {
	Build int
	At    time.Time
}

// IsZero reports whether nobody has rolled back from the set.
func (w Withdrawal) IsZero() bool { return w.Build == 0 && w.At.IsZero() }

// IsAfter reports whether it came after a build, which made its decision at a time.
func (w Withdrawal) IsAfter(build int, decided time.Time) bool {
	return w.Build > build || w.At.After(decided)
}

func (w Withdrawal) String() string {
	if w.Build > 0 {
		return fmt.Sprint("build ", w.Build)
	}
	return w.At.Format("a terminal on 2006-01-02 at 15:04 UTC")
}
