package bundle

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"pipeline-gen/internal/testkit"
)

func TestAPrintedStateOpensHoweverItWasSaved(t *testing.T) {
	const state = "{\n  \"lineage\": \"é\",\n  \"note\": \"-----BEGIN AGE ENCRYPTED FILE-----\"\n}\n"
	text, err := NewKey()
	testkit.Must(t, err)
	key, err := ParseKey(text)
	testkit.Must(t, err)
	sealed, err := key.SealAsText(&Bundle{State: []byte(state)})
	testkit.Must(t, err)
	eachLine := func(start string) func(string) string {
		return func(text string) string { return start + strings.ReplaceAll(text, "\n", "\n"+start) }
	}
	for name, save := range map[string]func(string) string{
		"as it is": func(text string) string { return text },
		"with more lines": func(text string) string {
			return "\nThis is the state that could not be saved:\n" + text + "\npipeline-gen: it failed\n"
		},
		"on Windows": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		"as UTF-16": func(text string) string {
			text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			return text
		},
		"with timestamps": eachLine("[2026-01-02T03:04:05Z] "),
		"from a raw log":  eachLine("\x1b_bk;t=1767323045000\x07"),
	} {
		if got, isClear := StateIn([]byte(save(state))); string(got) != state || !isClear {
			t.Errorf("%s, in clear: %q", name, got)
		}
		file := []byte(save(string(sealed)))
		opened, err := key.Open(file)
		if _, isClear := StateIn(file); isClear || err != nil || string(opened.State) != state {
			t.Errorf("%s, sealed: %v", name, err)
		}
	}
}
