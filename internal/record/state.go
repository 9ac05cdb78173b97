package record

// Copy is a state at an address that its stack has left.
type Copy struct {
	// ID names the entry to which the state belonged before it was migrated.
	ID      ID     `json:"id"`
	Address string `json:"address"`
	State   State  `json:"state"`
}

// State identifies one version of a Terraform state, and holds none of its values.
type State struct {
	Lineage   string `json:"lineage,omitempty"`
	Serial    uint64 `json:"serial"`
	Resources int    `json:"resources"`
	// ResourceDigest is a digest of the ids of the state's resources, by which a copy at another address is recognised.
	// It is empty when they have no ids.
	ResourceDigest string `json:"holds,omitempty"`
}

// Is reports whether two states are the same version. The tools make up a lineage on each read of one that was never
// written.
func (s State) Is(other State) bool {
	neverWritten := s.Serial == 0 && s.Resources == 0 && other.Resources == 0
	return s.Serial == other.Serial && (s.Lineage == other.Lineage || neverWritten)
}
