package run

import (
	"fmt"
	"testing"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/testkit"
)

func TestAnOldCommitMovesTodaysParameter(t *testing.T) {
	parse := func(images string) *config.Config {
		parsed, err := config.Parse("pipeline-gen.yml", []byte("images: {"+images+"}"), nil)
		testkit.Must(t, err)
		return parsed
	}
	const a, b = "web: {ssm_parameter: /a}", "web: {ssm_parameter: /b}"
	for _, test := range []struct{ own, tip, want string }{
		{a, a, "[/a]"}, {"", a, "[/a]"}, {a, "", "[/a]"}, {a, b, "[/a /b]"},
		{a, "db: {ssm_parameter: /a}", "[]"}, {a, "db: {ssm_parameter: a}", "[]"}, {a, a + ", db: {ssm_parameter: /a}", "[/a]"},
		{a, "web: {channels: {production: {ssm_parameter: /a}}}", "[]"},
	} {
		today := parse(test.tip)
		tip := &graph.Graph{Images: []*graph.Image{{Name: "db", Settings: today.Image("db")}, {Name: "web", Settings: today.Image("web")}}}
		names, _ := parametersOf(parse(test.own), tip, "web", "")
		if got := fmt.Sprint(names); got != test.want {
			t.Errorf("from {%s} to {%s}: got %s, want %s", test.own, test.tip, got, test.want)
		}
	}
}
