package record

// AMI is one member of an image's set.
type AMI struct {
	ID     string `json:"id"`
	Region string `json:"region"`
	// Source is the Packer source that made it, as "amazon-ebs.web".
	Source string `json:"source"`
}
