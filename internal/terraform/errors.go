package terraform

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
)

// Error is a command that failed or was interrupted.
type Error struct {
	Command string
	// output is the tool's messages, and shown the same without secrets.
	output, shown string
	hideValues    bool
	// cause is the context's error, after an interrupt.
	cause error
	// silent says how a command ended that printed no error.
	silent string
	// state is one that the tool printed, since it could not be saved.
	state []byte
}

func (e *Error) Unwrap() error { return e.cause }

// PrintedState returns the state that a failed command printed in place of saving it, or nil.
func PrintedState(err error) []byte {
	if failure, isTools := errors.AsType[*Error](err); isTools {
		return failure.state
	}
	return nil
}

var errorHeading = regexp.MustCompile(`(?m)^Error: (.+)`)

func (e *Error) Error() string {
	switch {
	case e.cause != nil:
		return e.Command + " was interrupted"
	case e.silent != "":
		return e.Command + " failed: " + e.silent
	case e.hideValues:
		return e.Command + " failed. Its messages are hidden by `plan_detail: addresses`; run Terraform in a terminal to read them"
	}
	for _, heading := range errorHeading.FindAllStringSubmatch(e.shown, -1) {
		// init puts a general remark before the real errors.
		if !strings.Contains(heading[1], "encountered problems during") {
			return e.Command + " failed: " + strings.TrimRight(heading[1], ".")
		}
	}
	return e.Command + " failed"
}

// ToolOutput returns the tool's messages, for an annotation.
func (e *Error) ToolOutput() string {
	if !e.hideValues {
		return e.shown
	}
	var shown strings.Builder
	for line := range strings.Lines(e.shown) {
		shown.WriteString(withoutValues(line))
	}
	return shown.String()
}

// Messages returns each error that the tool printed, on one line. Every
// failure exits 1, so only these tell them apart. They may hold secrets.
func Messages(err error) []string {
	failure, isTools := errors.AsType[*Error](err)
	if !isTools {
		return nil
	}
	var messages []string
	for _, message := range strings.Split("\n"+failure.output, "\nError: ")[1:] {
		messages = append(messages, strings.Join(strings.Fields(message), " "))
	}
	return messages
}

// Says reports whether any of the tool's errors matches pattern.
func Says(err error, pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(Messages(err), pattern.MatchString)
}

// Lock describes who holds a state.
type Lock struct {
	ID, Who, Operation, Created string
}

// HeldLock returns the lock that made a command fail, or nil.
func HeldLock(err error) *Lock {
	failure, isTools := errors.AsType[*Error](err)
	if !isTools || !strings.Contains(failure.output, "Error acquiring the state lock") {
		return nil
	}
	field := func(name string) string {
		if match := regexp.MustCompile(`(?m)^\s+` + name + `: +(.+)$`).FindStringSubmatch(failure.output); match != nil {
			return match[1]
		}
		return ""
	}
	if field("ID") == "" {
		return nil
	}
	return &Lock{ID: field("ID"), Who: field("Who"), Operation: field("Operation"), Created: field("Created")}
}

func writeDiagnostic(w io.Writer, diagnostic tfjson.Diagnostic) {
	severity := "Warning"
	if diagnostic.Severity == tfjson.DiagnosticSeverityError {
		severity = "Error"
	}
	fmt.Fprintf(w, "%s: %s\n", severity, diagnostic.Summary)
	if at := diagnostic.Range; at != nil {
		fmt.Fprintf(w, "  on %s line %d\n", at.Filename, at.Start.Line)
	}
	fmt.Fprintf(w, "%s\n\n", diagnostic.Detail)
}

// valueFree matches the start of a line that names a resource's progress or an error's place.
// It ends before the id, which can itself be a secret.
var valueFree = regexp.MustCompile(`^(?:` +
	`[\w.-]+(?:\[[^\]]*\][\w.-]*)*: (?:Creating|Modifying|Destroying|Importing|Still \w+|(?:Creation|Modifications|Destruction|Import) complete)` +
	`|  with [\w.-]+(?:\[[^\]]*\][\w.-]*)*,|  on \S+ line \d+` +
	`|Plan: \d+ to [a-z\d ,]+\.|Apply complete! Resources: [a-z\d ,]+\.|No changes\.)`)

func withoutValues(line string) string {
	if shown := valueFree.FindString(line); shown != "" {
		return shown + "\n"
	}
	return ""
}

// addressesOnly filters a log. terraform-exec writes whole lines.
type addressesOnly struct {
	log io.Writer
}

func (w addressesOnly) Write(line []byte) (int, error) {
	_, err := io.WriteString(w.log, withoutValues(string(line)))
	return len(line), err
}
