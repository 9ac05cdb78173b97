package tgcode

import (
	"path"
	"slices"
	"strings"

	"pipeline-gen/internal/scan/eval"
)

// redirected returns what a source may be once Terragrunt's variables have replaced it, wholly or by a map.
func (u *reading) redirected(source eval.Value) eval.Value {
	sources := source.Texts()
	sources = u.under("SOURCE_MAP", sources, func(sourceMap string) (mapped []string) {
		for _, text := range sources {
			mapped = append(mapped, mapSource(sourceMap, text)...)
		}
		return mapped
	})
	sources = u.under("SOURCE", sources, func(text string) []string {
		address, _ := cutSubdir(text)
		return []string{inSomeCheckout(address) + text[len(address):]}
	})
	if slices.Equal(sources, source.Texts()) {
		return source
	}
	return eval.Text(sources...)
}

// under returns what sources become under one of Terragrunt's settings. Only a value in the stack's `env` is sure to
// reach the job, so with any other value the original sources are kept too.
func (u *reading) under(setting string, sources []string, apply func(value string) []string) []string {
	for _, name := range []string{"TG_" + setting, "TERRAGRUNT_" + setting} {
		if value := u.settings.Env[name]; value != "" {
			sources = apply(value)
		}
		for _, value := range u.agent(name) {
			u.note(Cause{What: name})
			sources = slices.Concat(sources, apply(value))
		}
	}
	return sources
}

// mapSource returns what a source may become under a map, which is written as FROM=TO,FROM=TO.
func mapSource(sourceMap, source string) (mapped []string) {
	address, subdir := cutSubdir(source)
	if subdir == "" {
		// Terragrunt then takes the repository's name for the module's directory.
		subdir, _, _ = strings.Cut(path.Base(address), ".")
	}
	if sourceMap == eval.Wild {
		return []string{source, eval.Wild + "//" + subdir}
	}
	for pair := range strings.SplitSeq(sourceMap, ",") {
		from, to, _ := strings.Cut(strings.TrimSpace(pair), "=")
		if to == "" || !eval.Overlap(from, address) {
			continue
		}
		// A query, such as a ref, stays at the end.
		if to, query, hasQuery := strings.Cut(to, "?"); hasQuery {
			mapped = append(mapped, to+"//"+subdir+"?"+query)
		} else {
			mapped = append(mapped, inSomeCheckout(strings.TrimRight(to, "/"))+"//"+subdir)
		}
	}
	if len(mapped) == 0 || !eval.Known(address) {
		mapped = append(mapped, source)
	}
	return mapped
}

// cutSubdir parts a source at the // that starts a directory within it. It drops a query that follows.
func cutSubdir(source string) (address, subdir string) {
	source, _, _ = strings.Cut(source, "?")
	start := 0
	if at := strings.Index(source, "://"); at >= 0 {
		start = at + len("://")
	}
	if at := strings.Index(source[start:], "//"); at >= 0 {
		return source[:start+at], source[start+at+len("//"):]
	}
	return source, ""
}

// inSomeCheckout makes an absolute path unknown, since it may be where an agent checks this repository out.
func inSomeCheckout(address string) string {
	if path.IsAbs(address) && !strings.HasPrefix(address, eval.Top) {
		return eval.Wild
	}
	return address
}
