package notice

// MayBeInUnseenCode is a reason to select an item for any change.
var MayBeInUnseenCode = reason("the code at %s cannot be read, and may name what changed")

// DestroysOnMocks makes a unit's plan ask for approval.
var DestroysOnMocks = warning("This destroy is planned on mock outputs (`%s`). If a provider takes its account or region from one, " +
	"it looks in the wrong place, and the real resources are left behind.")
