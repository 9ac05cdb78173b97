package notice

// What could lose a state, or stop an apply halfway.
var (
	CannotTravel = warning("Planning wrote `%s`, which lies outside the project and does not travel with the plan, so an apply on another machine is refused. Write it inside the project, as under `path.module`.")
	ShortGrace   = warning("This agent kills a canceled job after %s, so an apply that is canceled or times out may lose its state. %s")
)
