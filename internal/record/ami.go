package record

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
}
