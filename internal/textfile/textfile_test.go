package textfile

import "testing"

func TestDecode(t *testing.T) {
	for _, saved := range []string{"é\n", "é\r\n", "\uFEFFé\n", "\xff\xfe\xe9\x00\r\x00\n\x00", "\xfe\xff\x00\xe9\x00\n"} {
		if text, badLine := Decode(saved); text != "é\n" || badLine != 0 {
			t.Errorf("%q gave %q, bad at line %d", saved, text, badLine)
		}
	}
	for saved, want := range map[string]int{"": 0, "a": 0, "a\n\xe9\n": 2, "\uFEFFa\n\xe9": 2, "a\x00\n\x00": 1, "\x00a\x00\n": 1} {
		if _, badLine := Decode(saved); badLine != want {
			t.Errorf("%q is bad at line %d, want %d", saved, badLine, want)
		}
	}
}
