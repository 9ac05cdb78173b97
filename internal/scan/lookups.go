package scan

import (
	"slices"
	"strings"

	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/scan/eval"
	"pipeline-gen/internal/scan/packercode"
	"pipeline-gen/internal/scan/tfcode"
)

const (
	ownTagPrefix    = "tag:pipeline-gen:"
	publishedFilter = "tag:published"
)

// publicOwners publish the common base images: Amazon, Canonical, Debian, Red Hat, Flatcar and others.
var publicOwners = []string{
	"amazon", "aws-marketplace", "aws-backup-vault", "137112412989", "591542846629", "602401143452", "801119661308", "679593333241",
	"099720109477", "136693071363", "379101102735", "309956199498", "125523088429", "075585003325", "792107900819", "764336703387",
}

func onlyPublic(owners []string) bool {
	return len(owners) > 0 && !slices.ContainsFunc(owners, func(owner string) bool { return !slices.Contains(publicOwners, owner) })
}

// verdict is how well a lookup, or one of its conditions, fits an image. The values run from the weakest to the strongest.
type verdict int

const (
	// silent conditions hold for any image.
	silent verdict = iota
	// doubtful ones cannot be worked out.
	doubtful
	fits
	excludes
)

func (l *linker) linkLookups() {
	for at, s := range l.stacks {
		for _, lookup := range s.code.Lookups {
			if !onlyPublic(lookup.Owners) {
				l.linkLookup(l.result.Stacks[at], lookup)
			}
		}
	}
}

func (l *linker) linkLookup(s *graph.Stack, lookup tfcode.Lookup) {
	found := map[verdict][]string{}
	for _, i := range l.images {
		best := excludes
		for _, source := range i.code.Sources {
			if v := l.judge(lookup, i.Name, source); v != excludes && (best == excludes || v > best) {
				best = v
			}
		}
		if len(i.code.Sources) == 0 {
			best = l.judge(lookup, i.Name, packercode.Source{Name: eval.Unknown, Tags: eval.Unknown})
		}
		found[best] = append(found[best], i.Name)
	}
	// A lookup among our own images, with no other condition, finds any of them.
	byOurTags := slices.ContainsFunc(lookup.Filters, func(filter tfcode.Filter) bool {
		return !filter.Optional && (filter.Name == publishedFilter || strings.HasPrefix(filter.Name, ownTagPrefix))
	})
	if byOurTags || slices.Contains(lookup.Owners, "self") {
		found[fits] = append(found[fits], found[silent]...)
	}
	s.Launches = slices.Concat(s.Launches, found[fits], found[doubtful])
	where, published := l.at(lookup.File, lookup.Line), findsOnlyPublished(lookup)
	if len(found[doubtful]) > 0 && len(found[fits]) == 0 {
		l.warn(about{stack: s.Name}, notice.UnknownLookup,
			s.Name, where, listed(found[doubtful]))
	}
	if byOurTags {
		found[fits] = append(found[fits], found[doubtful]...)
	}
	for _, name := range found[fits] {
		i, unsafe := l.result.Image(name), graph.Lookup{Stack: s.Name, File: l.relative(lookup.File), Line: lookup.Line}
		if published || slices.Contains(i.UnsafeLookups, unsafe) {
			continue
		}
		i.UnsafeLookups = append(i.UnsafeLookups, unsafe)
		l.warn(about{image: name, stack: s.Name, place: name + " (" + where + ")"}, notice.UnsafeLookup, s.Name, where, name)
	}
}

func findsOnlyPublished(lookup tfcode.Lookup) bool {
	return slices.ContainsFunc(lookup.Filters, func(filter tfcode.Filter) bool {
		return filter.Name == publishedFilter && !filter.Optional && slices.Equal(filter.Values, []string{"true"})
	})
}

func (l *linker) judge(lookup tfcode.Lookup, image string, source packercode.Source) verdict {
	result := silent
	if len(lookup.NameRegex) > 0 {
		result = compare(lookup.NameRegex, source.Name.Texts(), nameRegexp)
	}
	for _, filter := range lookup.Filters {
		v := l.judgeFilter(filter, image, source)
		if filter.Optional && v == excludes {
			v = silent
		}
		result = max(result, v)
	}
	return result
}

func (l *linker) judgeFilter(filter tfcode.Filter, image string, source packercode.Source) verdict {
	tag, isTag := strings.CutPrefix(filter.Name, "tag:")
	switch {
	case !eval.Known(filter.Name):
		return doubtful
	case filter.Name == "name":
		return compare(filter.Values, source.Name.Texts(), filterRegexp)
	case filter.Name == "image-id":
		return excludes
	case filter.Name == ownTagPrefix+"image":
		return compare(filter.Values, []string{image}, filterRegexp)
	case filter.Name == ownTagPrefix+"project" && l.config.Project != "":
		if compare(filter.Values, []string{l.config.Project}, filterRegexp) == excludes {
			return excludes
		}
	case filter.Name == publishedFilter || strings.HasPrefix(filter.Name, ownTagPrefix):
	case isTag:
		return compare(filter.Values, source.Tag(tag).Texts(), filterRegexp)
	}
	return silent
}

// compare judges a condition's patterns against what an image's name or tag may be.
func compare(patterns, texts []string, toRegexp func(string) string) verdict {
	result := excludes
	for _, pattern := range patterns {
		for _, text := range texts {
			switch {
			case !eval.MayMatch(toRegexp(pattern), text):
			case eval.Known(pattern) && eval.Known(text), shareWord(pattern, text), pattern == "*":
				return fits
			default:
				result = doubtful
			}
		}
	}
	return result
}

// shareWord reports whether two patterns have a word in common. An overlap without one is no
// evidence of a match, because "web-*" and "*-db" overlap through their wildcards alone.
func shareWord(a, b string) bool {
	words := func(text string) []string {
		return strings.FieldsFunc(text, func(r rune) bool { return !eval.HasLetterOrDigit(string(r)) })
	}
	return slices.ContainsFunc(words(a), func(word string) bool { return strings.Contains(b, word) }) ||
		slices.ContainsFunc(words(b), func(word string) bool { return strings.Contains(a, word) })
}

// filterRegexp translates an EC2 filter's value, where * and ? are wildcards.
func filterRegexp(value string) string {
	return "^" + strings.NewReplacer(`\*`, ".*", `\?`, ".?").Replace(eval.Regexp(value)) + "$"
}

func nameRegexp(expression string) string {
	return strings.NewReplacer(eval.Wild, "(?:.*)", eval.Clock, "(?:.*)").Replace(expression)
}
