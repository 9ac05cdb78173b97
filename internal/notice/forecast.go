package notice

// What a preview says of a stack that reads the outputs of a changed one.
var (
	OutputsChange = reason("%s changes")
	ForecastOf    = reason("forecast, because %s")
	MayChange     = reason("the outputs of %s may change")

	IsForecast   = warning("This is a forecast, because %s. It is never applied: the merge's build plans again.")
	RestsOnGuess = warning("It takes %s as unknown, so the real plan may do less.")
	NotForecast  = warning("This stack cannot be planned against the coming value of %s, because %s. That plan comes after the merge.")
	UpstreamOpen = warning("The outputs of %s may change in ways that this build could not plan. What that does to this stack is planned after the merge.")
	CycleAhead   = warning("%s changes, and `%s` reads that in a cycle. What that does to it is planned after the merge.")
	OnlyForecast = warning("Pull request %d showed only a forecast of this stack, so this plan is not compared with it.")

	AdviceObjects = warning("Advice command `%s` asks for a closer look (%v).")
)
