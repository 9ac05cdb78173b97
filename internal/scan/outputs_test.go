package scan_test

import (
	"fmt"
	"testing"
)

func TestWhichOutputsAReaderUses(t *testing.T) {
	const state = "data.terraform_remote_state.net"
	for code, want := range map[string]string{
		output(state + ".outputs.vpc"):                                                      "[vpc] true",
		output(`"${` + state + `[0].outputs["a-b"]}${` + state + `[*].outputs.c}"`):         "[a-b c] true",
		output(`lookup(` + state + `.outputs, "vpc", null)`):                                "[vpc] true",
		"locals { net = " + state + ".outputs }\n" + output("[local.net.a, local.network]"): "[a] true",
		output(state + "work.outputs"):                                                      "[] true",
		resource("a_b", "depends_on = ["+state+"]"):                                         "[] true",
		output(state + ".outputs"):                                                          "[] false",
		output(state):                                                                       "[] false",
		output(state + ".outputs[var.name]"):                                                "[] false",
		output(`[` + state + `.outputs, "vpc"]`):                                            "[] false",
		output(`lookup(` + state + `.outputs, var.name)`):                                   "[] false",
		"locals { net = " + state + ".outputs }\n" + output("keys(local.net)"):              "[] false",
	} {
		read := "data \"terraform_remote_state\" \"net\" {\n backend = \"s3\"\n config = { bucket = \"acme\", key = \"net\" }\n}\n"
		g := graphOf(t, tree{"net/main.tf": backend("net"), "app/main.tf": backend("app") + read + code})
		expect(t, code, fmt.Sprint(g.Stack("app").OutputsUsed("net")), want)
	}
	files := tree{"net/main.tf": backend("net") + output("1")}
	expect(t, "removed", deltaOf(t, files, tree{"net/main.tf": backend("net")}).RemovedOutputs, map[string][]string{"net": {"o"}})
}
