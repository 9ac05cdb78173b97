package secret

import (
	"strings"
	"testing"
)

func TestASecretIsHiddenHoweverAToolPrintsIt(t *testing.T) {
	for name, test := range map[string]struct{ secret, printed, want string }{
		"as it is":          {`a&b'c<d`, `got a&b'c<d.`, `got #.`},
		"quoted":            {`pa"ss\${x}`, `"pa\"ss\\${x}" "pa\"ss\\$${x}"`, `"#" "#"`},
		"in quoted JSON":    {`a&b"cdef`, `"{\"p\":\"a\\u0026b\\\"cdef\"}"`, `"{\"p\":\"#\"}"`},
		"encoded":           {`a&b cdef`, `?p=a%26b+cdef YSZiIGNkZWY=`, `?p=# #`},
		"wrapped":           {"correct horse battery", "is correct\n  horse\nbattery, too\n", "is #, too\n"},
		"only begun":        {"correct horse battery", "is correct\nagain\nis correct\n", "is correct\nagain\nis correct\n"},
		"JSON fields":       {`{"db":{"key":"canary-1","pin":1234567},"more":["{\"a\":\"canary-2\"}"]}`, "key = \"canary-1\"\npin = 1234567\na = canary-2\n", "key = \"#\"\npin = #\na = #\n"},
		"HCL fields":        {`{key = "canary-1"}`, `key = "canary-1"`, `key = "#"`},
		"base64 of JSON":    {"eyJrZXkiOiJjYW5hcnktMSJ9", `key = "canary-1"`, `key = "#"`},
		"lines":             {"first-line\r\nsecond-line\n", "  + first-line\n  + second-line\n", "  + #\n  + #\n"},
		"a URL's password":  {"postgres://app:p%40ss-word@db/app", "password p@ss-word", "password #"},
		"overlapping":       {`["abcdefgh", "defghijk"]`, "abcdefghijk abcdefgh", "# #"},
		"too short to hide": {`{"a":"true"}`, "a = true", "a = true"},

		"a var file's lines": {"", "  on my secret.tfvars line 9:\n   9: a = <<X\n  10:\n  11: canary\n\nToo short.\n", "  on my secret.tfvars line 9:\n\nToo short.\n"},
		"a backend's line":   {"", "  on prod.hcl line 1, in x:\n   1: key = \"canary\"", "  on prod.hcl line 1, in x:\n"},
		"code":               {"", "  on main.tf line 1, in locals:\n   1: a = b\n", "  on main.tf line 1, in locals:\n   1: a = b\n"},
	} {
		var secrets Set
		secrets.Add(test.secret)
		var streamed strings.Builder
		writer := secrets.Writer(&streamed)
		for i := range len(test.printed) {
			_, _ = writer.Write([]byte{test.printed[i]})
		}
		writer.Flush()
		if got, want := secrets.Hide(test.printed), strings.ReplaceAll(test.want, "#", Mask); got != want || streamed.String() != want {
			t.Errorf("%s: got %q, and in a stream %q, want %q", name, got, &streamed, want)
		}
	}
}

func TestVariablesAreKnownByTheirNames(t *testing.T) {
	secrets := FromEnviron([]string{"TF_VAR_db_password=canary-1", "LICENCE=canary-2", "REGION=eu-west-1", "BUILDKITE_REDACTED_VARS=OTHER,LIC*"})
	if got := secrets.Hide("canary-1 canary-2 eu-west-1"); got != Mask+" "+Mask+" eu-west-1" {
		t.Error(got)
	}
}

func BenchmarkHide(b *testing.B) {
	var secrets Set
	for i := range 1000 {
		secrets.Add(strings.Repeat(string(rune('a'+i%26)), 6+i/26) + " and more")
	}
	text := strings.Repeat(`      + instance_type = "t3.micro" -> "t3.small"`+"\n", 20_000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		secrets.Hide(text)
	}
}
