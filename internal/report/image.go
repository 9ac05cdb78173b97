package report

import (
	"fmt"
	"io"

	"pipeline-gen/internal/image"
	"pipeline-gen/internal/notice"
)

// Image shows a set's AMIs, with links to view and launch each. result is what became of it, such as "published".
func Image(result string, set image.Set, notes []notice.Warning) Note {
	var p page
	p.line("<h4>Image %s: %s</h4>", code(set.Image), escape(result))
	p.line("<p>Made by %s, from commit %s.</p>", buildLink(set.Build), code(shortCommit(set.Commit)))
	p.messages("⚠️", notice.Texts(notes))
	var rows [][]string
	for _, ami := range set.AMIs {
		rows = append(rows, []string{code(ami.ID), escape(ami.Region), escape(ami.Source), link(image.ViewURL(ami), "View") + " · " + link(image.LaunchURL(ami), "Launch")})
	}
	p.table([]string{"AMI", "Region", "Source", "AWS console"}, rows, maxAnnotation)
	return Note{"success", p.String()}
}

// ImageText is Image for a log.
func ImageText(w io.Writer, result string, set image.Set, notes []notice.Warning) {
	fmt.Fprintf(w, "Image %s: %s.\n", oneLine(set.Image), result)
	for _, ami := range set.AMIs {
		fmt.Fprintf(w, "  %s in %s (%s)\n    view:   %s\n    launch: %s\n", ami.ID, ami.Region, oneLine(ami.Source), image.ViewURL(ami), image.LaunchURL(ami))
	}
	Warnings(w, Style{}, notice.Texts(notes))
}

// BuildResult words how a build arrived at its set.
func BuildResult(outcome image.Outcome) string {
	if outcome.Built {
		return "built"
	}
	return "reused with no Packer run, as " + outcome.Why
}
