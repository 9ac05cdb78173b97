package notice

// The problems. A problem is a reason why an item's job would fail, or work on the wrong thing, as it is
// configured. The agent may supply what is missing, so a problem stops nothing.
var (
	BackendIncomplete = warning("its %s backend lacks %s. Add a file or key=value pairs under `backend_config`.")
	LocalState        = warning("its state is a file in the checkout, which an agent refuses. " +
		"Give it a remote backend, or set `manual: true`, or `ephemeral_state: true` if it imports all that it has.")
	VariablesUnset     = warning("no value is given for %s. Add a file under `var_files`, set `vars`, or set %s%s on the agent.")
	JSONVariablesUnset = warning("no usable value is given for %s. Add a JSON file under `var_files`, or set `vars`.")
	ArgumentEmpty      = warning("%s of source %s is empty, since its variable has no usable value. Add a file under `var_files`, or set `vars`.")
	NoWorkspace        = warning("its code is written for workspaces (%s), and none is chosen. Set `workspace`, to `default` if that one is meant.")
	NeedsTofu          = warning("its code is OpenTofu's (%s), and `terraform` would run it. Set `binary: tofu`.")
)
