package record

import "fmt"

// Reader reads one build's records. Each method returns nil when there is none.
type Reader struct {
	Keys    Keys
	BuildID string
	// Get returns a meta-data value, or "" when the key is not set.
	Get func(key string) (string, error)
}

// FromMap returns a Reader over meta-data that is already at hand.
func FromMap(keys Keys, buildID string, metaData map[string]string) Reader {
	return Reader{keys, buildID, func(key string) (string, error) { return metaData[key], nil }}
}

// Decision reads what generate decided.
func (r Reader) Decision() (*Decision, error) { return read[Decision](r, r.Keys.Decision()) }

// Built reads what an image's build job found or made.
func (r Reader) Built(image string) (*Built, error) { return read[Built](r, r.Keys.Built(image)) }

// Plan reads what a stack's plan job found.
func (r Reader) Plan(stack string, attempt int) (*Plan, error) {
	return read[Plan](r, r.Keys.Plan(stack, attempt))
}

// Claim reads how far the build got in publishing or applying an item.
func (r Reader) Claim(item Item) (*Claim, error) { return read[Claim](r, r.Keys.Claim(item)) }

func read[T any](r Reader, key string) (*T, error) {
	value, err := r.Get(key)
	if err != nil {
		return nil, err
	}
	record, err := decode[T](r.BuildID, value)
	if err != nil {
		return nil, fmt.Errorf("reading record %s: %w", key, err)
	}
	return record, nil
}
