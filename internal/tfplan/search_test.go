package tfplan

import "testing"

func TestProtectPatterns(t *testing.T) {
	const address = `module.app["a.b"].module.db.aws_db_instance.main["x"]`
	for glob, want := range map[string]bool{
		"aws_db_instance.*": true, "aws_db_instance.main": true, `aws_db_instance.main["x"]`: true, "aws_db_*": true, "module.db": true, "module.app.*": false,
		"module.app": true, "*": true, "aws_db_instance.mai": false, "db_instance.*": false, `aws_db_instance.main["y"]`: false, "main": false,
	} {
		if got := addressPattern(glob).MatchString(address); got != want {
			t.Errorf("%s gave %v", glob, got)
		}
	}
}
