package request

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"pipeline-gen/internal/graph"
)

func stacks(names ...string) *graph.Graph {
	g := &graph.Graph{Images: []*graph.Image{{Name: "web"}}}
	for _, name := range names {
		g.Stacks = append(g.Stacks, &graph.Stack{Name: name})
	}
	return g
}

func from(env map[string]string) func(string) string {
	return func(name string) string { return env[name] }
}

func TestRequests(t *testing.T) {
	g := stacks("app", "x=y")
	requests, err := Read(from(map[string]string{ReplaceVariable: `x=y=a.b["c,d=e"], app=a.c` + "\r\napp=a.d[0]"}), g)
	if diff := cmp.Diff(map[string][]string{"x=y": {`a.b["c,d=e"]`}, "app": {"a.c", "a.d[0]"}}, requests.Replace); diff != "" || err != nil {
		t.Error(diff, err)
	}
	for variable, value := range map[string]string{
		RefreshVariable: "wbe", DestroyVariable: "all", NewStateVariable: "ap", UnprotectVariable: "*", ReplaceVariable: "app", UnlockVariable: "nope=id", ModeVariable: "drfit",
	} {
		if _, err := Read(from(map[string]string{variable: value}), g); err == nil || !strings.Contains(err.Error(), variable) {
			t.Errorf("%s=%s gave %v", variable, value, err)
		}
	}
}

func TestAProjectSeesOnlyItsOwnNames(t *testing.T) {
	const idle = "(not addressed)"
	others := func() []Project {
		return []Project{{Name: "blog", Graph: func() *graph.Graph { return stacks("cms", "live") }}}
	}
	for _, test := range []struct{ variable, value, want string }{
		{OnlyVariable, "", ""},
		{OnlyVariable, "live", "live"},
		{OnlyVariable, "shop:live", "live"},
		{OnlyVariable, "blog:live", idle},
		{OnlyVariable, "cms", idle},
		{OnlyVariable, "cms, cart", "cart"},
		{OnlyVariable, "typo", "typo"},
		{ReplaceVariable, "shop:live=a.b, blog:live=a.c", "live=a.b"},
		{ReplaceVariable, "cms=a.b", idle},
		{RefreshVariable, "blog:all", idle},
		{RefreshVariable, "stale", "stale"},
	} {
		getenv, addressed := ForProject(from(map[string]string{test.variable: test.value}), "shop", stacks("cart", "live"), others)
		if got := map[bool]string{true: getenv(test.variable), false: idle}[addressed]; got != test.want {
			t.Errorf("%s=%s: got %q, want %q", test.variable, test.value, got, test.want)
		}
	}
}
