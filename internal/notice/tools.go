package notice

// OtherVersion is a note on a plan, and a finding of doctor.
var OtherVersion = warning("%s asks for %s, and this is %s %s, so nothing here has tried the version that is asked for. Set `install_tools: true`, or install that version.")
