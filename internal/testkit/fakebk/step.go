package fakebk

import "slices"

// Kind is a type of step.
type Kind int

// The kinds of step.
const (
	Command Kind = iota
	Block
	Input
	Wait
	Group
)

// Step is a step as uploaded. The model never changes one, so a parsed pipeline can be uploaded many times.
type Step struct {
	Kind          Kind
	Key           string
	Label, Prompt string
	// DependsOn is nil for implicit order. Any other value, even an empty one, replaces that order.
	DependsOn              []Dependency
	AllowDependencyFailure bool
	Skip                   bool

	Command string
	Env     map[string]string
	// Plugins is in the form that the agent uploads: a list of {source: options}.
	Plugins          []any
	ConcurrencyGroup string
	Concurrency      int
	Eager            bool
	SoftFail         Statuses
	AutomaticRetries []RetryRule
	NoManualRetry    bool
	RetryWhenPassed  bool

	Fields []Field
	// BlockedState is what the build reports while this block holds it; empty means "passed".
	BlockedState string

	// Steps are a group's members.
	Steps []Step
	// Attributes is the whole step as parsed, for what the model does not act on.
	Attributes map[string]any
}

// Dependency is one entry of depends_on.
type Dependency struct {
	Key          string
	AllowFailure bool
}

// Statuses is a set of failing exit statuses.
type Statuses struct {
	Any  bool
	List []int
}

func (s Statuses) has(status int) bool {
	return status != 0 && (s.Any || slices.Contains(s.List, status))
}

// RetryRule is one entry of retry.automatic.
type RetryRule struct {
	Statuses Statuses
	Limit    int
}

// Field is a question of a block or input step.
type Field struct {
	Key      string
	Default  string
	Optional bool
	// Options holds a select field's values, and is nil for a text field.
	Options []string
}

// holdsLaterSteps reports whether the step is a barrier in implicit order.
func (s *Step) holdsLaterSteps() bool { return s.Kind == Block || s.Kind == Wait }

func (s *Step) asks() bool { return s.Kind == Block || s.Kind == Input }
