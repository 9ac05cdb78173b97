package stack

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pipeline-gen/internal/forecast"
	"pipeline-gen/internal/testkit"
)

var (
	chains    = flag.Int("chains", 3, "how many random chains of stacks to forecast")
	firstSeed = flag.Int("first-seed", 1, "the seed of the first of them")
)

// link is a random stack. Each of its values is a literal, which a change may edit, or an output of an earlier stack.
type link struct {
	name, code string
	reads      []string
	literals   []int
}

const valuesPerLink = 3

func randomChain(b *bench, random *rand.Rand, onlyKnown bool) (links []*link) {
	b.files["modules/reader/main.tf"] = "variable \"of\" {}\n" + b.remote("it", "${var.of}", "") + `output "all" { value = data.terraform_remote_state.it.outputs }`
	for i := range 3 + random.IntN(2) {
		l := &link{name: fmt.Sprint("s", i), literals: make([]int, valuesPerLink)}
		var maps []string
		for j, before := range links {
			if j < i-1 && random.IntN(2) == 0 {
				continue
			}
			name, data := before.name, "data.terraform_remote_state."+before.name
			ways := [][2]string{
				{b.remote(name, name, ""), data + ".outputs"},
				{b.remote(name, name, "") + fmt.Sprintf("locals { %s = %s.outputs }\n", name, data), "local." + name},
				{b.remote(name, name, "count = 1"), data + "[0].outputs"},
				{b.remote(name, name, "count = 1"), "one(" + data + "[*].outputs)"},
				{b.remote(name, "${each.key}", fmt.Sprintf("for_each = toset([%q])", name)), fmt.Sprintf("%s[%q].outputs", data, name)},
				{fmt.Sprintf("module %q {\n source = \"../modules/reader\"\n of = %[1]q\n}\n", name), "module." + name + ".all"},
			}
			way := ways[random.IntN(len(ways))]
			l.code, l.reads, maps = l.code+way[0], append(l.reads, name), append(maps, way[1])
		}
		for v := range valuesPerLink {
			value := fmt.Sprintf("local.literals[%d]", v)
			if len(maps) > 0 && random.IntN(5) > 0 {
				picks := []string{"%s.o%d", `%s["o%d"]`, `lookup(%s, "o%d", null)`, `{for k, v in %s : k => v}.o%d`}
				value = fmt.Sprintf(picks[random.IntN(len(picks))], maps[random.IntN(len(maps))], random.IntN(valuesPerLink))
			}
			l.code += fmt.Sprintf("resource \"terraform_data\" \"r%d\" { %s = %s }\n", v, []string{"input", "triggers_replace"}[random.IntN(2)], value)
			outputs := []string{"%s", "[%s]", `{a = %s, b = "fixed"}`, "toset([md5(jsonencode(%s))])"}
			if !onlyKnown {
				outputs = append(outputs, fmt.Sprintf("[terraform_data.r%d.id, %%s][0]", v), fmt.Sprintf("{id = terraform_data.r%d.id, a = %%s}", v), "%s\n sensitive = true")
			} else if random.IntN(2) == 0 {
				l.code += fmt.Sprintf("resource \"terraform_data\" \"keyed%d\" { for_each = toset([md5(jsonencode(%s))]) }\n", v, value)
			}
			l.code += fmt.Sprintf("output \"o%d\" {\n value = %s\n}\n", v, fmt.Sprintf(outputs[random.IntN(len(outputs))], value))
		}
		links = append(links, l)
	}
	return links
}

func (l *link) write(b *bench) {
	b.root(l.name, l.code+fmt.Sprintf("locals { literals = [for n in split(\" \", %q) : \"v${n}\"] }", strings.Trim(fmt.Sprint(l.literals), "[]")))
}

// The forecast has every action of the plan that follows the real apply, and no others when all values are known.
func TestForecastsOfRandomChains(t *testing.T) {
	if testkit.RanApart(t) {
		return
	}
	var forecasts, exact, actions int
	for seed := *firstSeed; seed < *firstSeed+*chains; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			b, random := newBench(t, ""), rand.New(rand.NewPCG(uint64(seed), 0))
			links := randomChain(b, random, seed%2 == 0)
			for i, l := range links {
				l.write(b)
				b.seed(l.name)
				for v := range l.literals {
					if i == 0 && v == seed%valuesPerLink || random.IntN(3) == 0 {
						l.literals[v]++
					}
				}
				l.write(b)
			}

			// doubts holds the stacks that were handed an unknown value, or come after one that was.
			outlooks, plans, doubts := map[string]forecast.Upstream{}, map[string]*Plan{}, map[string]bool{}
			for _, l := range links {
				var coming []forecast.Upstream
				for _, name := range l.reads {
					if len(outlooks[name].Moved) > 0 {
						coming = append(coming, outlooks[name])
					}
					doubts[l.name] = doubts[l.name] || doubts[name]
				}
				doubts[l.name] = doubts[l.name] || len((&forecast.Scene{Upstreams: coming}).Unknown()) > 0
				outlooks[l.name], plans[l.name] = b.coming(l.name, coming...)
				if len(coming) == 0 {
					delete(plans, l.name)
				}
			}
			for _, l := range links {
				followed := actionsOf(b.settle(l.name))
				if plans[l.name] == nil {
					continue
				}
				foreseen := actionsOf(plans[l.name])
				isExact := slices.Equal(foreseen, followed)
				if slices.ContainsFunc(followed, func(action string) bool { return !slices.Contains(foreseen, action) }) || !isExact && !doubts[l.name] {
					t.Errorf("%s: the forecast has %q, and the plan %q:\n%s", l.name, foreseen, followed, b.files[l.name+"/main.tf"])
				}
				if forecasts, actions = forecasts+1, actions+len(followed); isExact {
					exact++
				}
			}
		})
	}
	if t.Logf("%d of %d forecasts were exact, and the real plans had %d actions", exact, forecasts, actions); actions == 0 {
		t.Error("no forecast had anything to foresee")
	}
}
