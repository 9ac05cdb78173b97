package notice

// How a deploy build's plan compares with its pull request's.
var (
	SamePlan     = warning("This plan is the same as on pull request %d.")
	OtherPlan    = warning("This plan differs from the one on pull request %d: %s.")
	HiddenValues = warning("This plan has the same changes as on pull request %d, but values that are sensitive or hidden cannot be compared: %s.")
	NotPreviewed = warning("No plan of this stack from pull request %d could be read, so this one is not compared with it.")
	Reviewed     = warning("It needs no block: it was approved by %s.")
	NotReviewed  = warning("Stacks with `approval: reviewed` ask in this build, because %s.")
	HostFailed   = warning("The pull request's host could not be asked: %v.")
)
