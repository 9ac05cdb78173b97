// Package toolchain works out which Terraform, OpenTofu or Packer an item asks for, and installs it.
package toolchain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/shell"
)

// The tools, by their programs' names.
const (
	Terraform = "terraform"
	Tofu      = "tofu"
	Packer    = "packer"
)

// Want is what an item asks of its tool's version.
type Want struct {
	// Binary is the program as it is configured, which may be a path or a wrapper.
	Binary string
	// Pin is what Source, the nearest version file, says. Both are empty when none names the tool.
	Source, Pin string
	// Required holds the required_version constraints.
	Required []string
}

// WantOf reads an item's version files. read is nil for an item that has no code.
func WantOf(binary string, read func() (graph.Versions, error)) (Want, error) {
	want := Want{Binary: binary}
	if read == nil {
		return want, nil
	}
	versions, err := read()
	if err != nil {
		return want, err
	}
	want.Required = slices.Compact(slices.Sorted(slices.Values(versions.Required)))
	for _, file := range versions.Files {
		if pin := pinIn(file, want.tool()); pin != "" {
			want.Source, want.Pin = file.Path, pin
			break
		}
	}
	return want, nil
}

// AsPlanned returns the want for a plan's own version, given as "terraform 1.15.5". No other can apply it.
func (w Want) AsPlanned(tool string) Want {
	if name, release, _ := strings.Cut(tool, " "); name == w.Binary && exactVersion.MatchString(release) {
		return Want{Binary: w.Binary, Source: "the plan", Pin: release}
	}
	return w
}

// Installable reports whether the program is a maker's own. A path or a wrapper is the team's to provide.
func (w Want) Installable() bool { return w.Binary == w.tool() }

func (w Want) tool() string {
	switch {
	case w.Binary == Packer:
		return Packer
	case strings.Contains(filepath.Base(w.Binary), Tofu):
		return Tofu
	}
	return Terraform
}

// Exact returns the one version that will do, or nil for a range.
func (w Want) Exact() (*version.Version, error) {
	pinned, err := w.pinned()
	return pinned.exact, err
}

// UsualFile names the file in which to pin the tool.
func (w Want) UsualFile() string {
	return cmp.Or(w.Source, "."+strings.Replace(w.tool(), Tofu, "opentofu", 1)+"-version")
}

// String says who asks for what.
func (w Want) String() string {
	var parts []string
	if w.Pin != "" {
		parts = append(parts, fmt.Sprintf("%s asks for %s", w.Source, w.Pin))
	}
	if len(w.Required) > 0 && !exactVersion.MatchString(w.Pin) {
		parts = append(parts, fmt.Sprintf("`required_version` is %q", strings.Join(w.Required, ", ")))
	}
	return cmp.Or(strings.Join(parts, ", and "), "no file names a version")
}

// Mismatch returns the warning for a tool that is not the one which the version file names.
// The tool holds itself to required_version.
func (w Want) Mismatch(has *version.Version) (_ notice.Warning, differs bool) {
	pinned, err := w.pinned()
	if err != nil || pinned.fits(has) {
		return notice.Warning{}, false
	}
	return notice.OtherVersion.With(w.Source, w.Pin, filepath.Base(w.Binary), has), true
}

// choice is the versions that will do.
type choice struct {
	// exact leaves no others. It is nil for a range.
	exact       *version.Version
	constraints version.Constraints
	pattern     *regexp.Regexp
	// newest says that only the newest of the range will do.
	newest bool
}

func (c choice) fits(v *version.Version) bool {
	if c.exact != nil {
		return c.exact.Equal(v)
	}
	return c.constraints.Check(v) && (c.pattern == nil || c.pattern.MatchString(v.String()))
}

// best returns the newest release that fits, or nil. A prerelease must be named in full.
func (c choice) best(versions []*version.Version) (best *version.Version) {
	for _, v := range versions {
		if v.Prerelease() == "" && c.fits(v) && (best == nil || v.GreaterThan(best)) {
			best = v
		}
	}
	return best
}

var (
	exactVersion = regexp.MustCompile(`^v?\d+\.\d+\.\d+(-[0-9A-Za-z.]+)?$`)
	versionStart = regexp.MustCompile(`^v?\d+(\.\d+)?$`)
	lowerBound   = regexp.MustCompile(`^\s*(?:>=|~>|=)?\s*(v?\d\S*)\s*$`)
)

// pinned reads the pin as tfenv, tenv, asdf and mise do.
func (w Want) pinned() (c choice, err error) {
	switch pattern, hasPattern := strings.CutPrefix(w.Pin, "latest:"); {
	case w.Pin == "" || w.Pin == "system":
	case exactVersion.MatchString(w.Pin):
		c.exact, err = version.NewVersion(w.Pin)
	case versionStart.MatchString(w.Pin):
		c.constraints, err = version.NewConstraint("~> " + w.Pin + ".0")
	case w.Pin == "latest" || w.Pin == "latest-stable" || w.Pin == "latest-allowed":
		c.newest = true
	case hasPattern:
		c.newest = true
		c.pattern, err = regexp.Compile(pattern)
	case w.Pin == "min-required":
		c.exact = w.lowestRequired()
	default:
		c.constraints, err = version.NewConstraint(w.Pin)
	}
	if err != nil {
		return c, fmt.Errorf("%s asks for %q, which is not a version.\nWrite one such as 1.9.8", w.Source, w.Pin)
	}
	return c, nil
}

// constraints parses required_version. It leaves out what does not parse, since the tool itself reports that better.
func (w Want) constraints() (all version.Constraints) {
	for _, text := range w.Required {
		parsed, _ := version.NewConstraint(text)
		all = append(all, parsed...)
	}
	return all
}

// lowestRequired returns the highest lower bound of required_version, or nil.
func (w Want) lowestRequired() (lowest *version.Version) {
	for _, constraint := range w.constraints() {
		if match := lowerBound.FindStringSubmatch(constraint.String()); match != nil {
			if bound, err := version.NewVersion(match[1]); err == nil && (lowest == nil || bound.GreaterThan(lowest)) {
				lowest = bound
			}
		}
	}
	return lowest
}

// Fault says why no version that is at least as new as least will do. It is empty if one may.
func (w Want) Fault(least string) string {
	floor, far := version.Must(version.NewVersion(least)), version.Must(version.NewVersion("999.0.0"))
	pinned, _ := w.pinned() // A pin that is no version is reported when it is used.
	endsBefore := func(constraint *version.Constraint) bool {
		bound, err := version.NewVersion(strings.TrimLeft(constraint.String(), "<>=~! "))
		return err == nil && bound.LessThanOrEqual(floor) && !constraint.Check(floor) && !constraint.Check(far)
	}
	switch {
	case slices.ContainsFunc(w.constraints(), endsBefore):
		return fmt.Sprintf("`required_version` is %q, and the oldest %s that is supported is %s. Upgrade first.", strings.Join(w.Required, ", "), w.tool(), least)
	case pinned.exact != nil && pinned.exact.LessThan(floor), slices.ContainsFunc(pinned.constraints, endsBefore):
		return fmt.Sprintf("%s asks for %s, and the oldest %s that is supported is %s. Upgrade first.", w.Source, w.Pin, w.tool(), least)
	case pinned.exact != nil && !w.constraints().Check(pinned.exact.Core()):
		return fmt.Sprintf("%s asks for %s, and `required_version` is %q. Make them agree.", w.Source, w.Pin, strings.Join(w.Required, ", "))
	}
	return ""
}

var printedVersion = regexp.MustCompile(`\d+\.\d+\.\d+(-(alpha|beta|rc|dev)[0-9.]*)?`)

// VersionOf asks a program its version. It runs in dir, since a version manager chooses by the directory.
func VersionOf(ctx context.Context, program, dir string, env map[string]string) (*version.Version, error) {
	cmd := exec.CommandContext(ctx, program, "version")
	cmd.Dir, cmd.Env = dir, shell.Environ(shell.Merge(env, map[string]string{"CHECKPOINT_DISABLE": "1"}))
	out, err := cmd.Output()
	if number := printedVersion.Find(out); err == nil && number != nil {
		return version.NewVersion(string(number))
	}
	return nil, cmp.Or(err, errors.New("it prints no version"))
}
