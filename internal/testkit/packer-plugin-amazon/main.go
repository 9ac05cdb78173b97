// Command packer-plugin-amazon stands in for Packer's Amazon plugin in tests.
// Its amazon-ebs builder starts no instance and runs no remote script: it
// registers AMIs in the moto server at AWS_ENDPOINT_URL, and reports them as
// the real builder does.
//
// Tests steer it through the environment:
//
//	TEST_BUILDER_LOG    a file that gets a line "EVENT SOURCE [AMIS]" for each start, built, failed and canceled
//	TEST_BUILDER_FAIL   comma-separated names of sources that fail, or "all"
//	TEST_BUILDER_FAIL_LATE  the same, for sources that fail after their region copies, which stay
//	TEST_BUILDER_HANG   the same, for sources that wait until they are canceled
package main

import (
	"fmt"
	"os"

	"github.com/hashicorp/packer-plugin-sdk/plugin"
	"github.com/hashicorp/packer-plugin-sdk/version"
)

func main() {
	set := plugin.NewSet()
	set.RegisterBuilder("ebs", new(builder))
	set.SetVersion(version.InitializePluginVersion("1.8.0", ""))
	if err := set.Run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
