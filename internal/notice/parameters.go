package notice

const resolveRemedy = "Read the parameter with `data \"aws_ssm_parameter\"`, and give its `insecure_value` as the id."

// What concerns an AMI's id in an SSM parameter.
var (
	ResolvedAtLaunch = common("%s: %s takes its AMI with `resolve:ssm:%s`, so new hosts get whatever that names at the time, with no plan, approval or instance refresh. "+resolveRemedy,
		"With `resolve:ssm:`, new hosts get whatever AMI the parameter names at the time, with no plan, approval or instance refresh. "+resolveRemedy+" It is used at")
	UnknownParameter   = warning("%s: which parameter %s reads cannot be worked out, so it is taken to be any of %s. Write out more of its name, or give its variable a value under `vars`.")
	ParameterGivenAway = warning("The parameter %s does not move, since the deploy branch has given it to %s.")
	ParameterLeft      = warning("Image %s no longer has an AMI in %s, so the parameter %s there keeps naming an old one. Build it there, or delete that parameter.")
)
