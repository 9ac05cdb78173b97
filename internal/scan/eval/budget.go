package eval

const (
	// MaxSteps is the work that one stack or image may take. A step is about one expression
	// evaluated, or one element, or bytesPerStep of text, made or looked at.
	MaxSteps     = 4_000_000
	bytesPerStep = 64
	// spareSteps is enough for an ordinary block.
	spareSteps = 2000
	// maxDepth keeps the stack small where each of a chain of names is deeply nested.
	maxDepth = 10_000
)

// Budget counts the work done for one stack or image. It counts steps, not time, so that
// every machine gives the same answer. The zero Budget is full.
type Budget struct {
	steps int
	// depth counts the expressions that are being evaluated, each for the one before.
	depth int
}

// Spend counts steps, and reports whether they were within the budget.
func (b *Budget) Spend(steps int) bool {
	b.steps += steps
	return !b.Exhausted()
}

// SpendOnText is Spend for making or reading a text of some length.
func (b *Budget) SpendOnText(length int) bool { return b.Spend(1 + length/bytesPerStep) }

// Exhausted reports whether the budget has run out. Every expression then overflows.
func (b *Budget) Exhausted() bool { return b.steps > MaxSteps }

// TopUp makes sure that a few steps are left. Called before each block, it lets the
// blocks after a runaway one still name their files, images and states.
func (b *Budget) TopUp() { b.steps = min(b.steps, MaxSteps-spareSteps) }
