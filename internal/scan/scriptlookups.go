package scan

import (
	"regexp"
	"strings"

	"pipeline-gen/internal/scan/eval"
	"pipeline-gen/internal/scan/tfcode"
)

var (
	// describesImages matches the command, with the lines that continue it.
	describesImages = regexp.MustCompile(`(?m)^[^#\n]*\bec2\s+describe-images\b(?:.*[\\|][ \t\r]*\n)*.*`)
	// takesOne tells a search for the newest AMI from a listing, or a clean-up of all but the newest.
	takesOne     = regexp.MustCompile(`\[(-1|0|-1:|:1)\]|\bmax_by\b|\|\s*(last|first)\b|\b(head|tail)\s+-(n\s*)?1\b`)
	filterOption = regexp.MustCompile(`Name=["']?([\w:./-]+)["']?,\s*Values=(?:"([^"]+)"|'([^']+)'|([^\s"']+))`)
	ownersOption = regexp.MustCompile(`--owners?[= ]+((?:[^\s\\|-]\S* *)+)`)
	shellValue   = regexp.MustCompile(`\$\{\{.*?\}\}|\$+(\{[^}]*\}?|\([^)]*\)?|\w+)`)
)

// scriptLookups returns the calls of AWS's CLI that take the newest of the AMIs which match some filters.
func scriptLookups(file, text string) (lookups []tfcode.Lookup) {
	if !strings.Contains(text, "describe-images") {
		return nil
	}
	for _, at := range describesImages.FindAllStringIndex(text, -1) {
		command := text[at[0]:at[1]]
		if !strings.Contains(command, "CreationDate") || !takesOne.MatchString(command) || strings.Contains(command, "--image-id") {
			continue
		}
		command = shellValue.ReplaceAllLiteralString(command[strings.Index(command, "describe-images"):], eval.Wild)
		lookup := tfcode.Lookup{File: file, Line: 1 + strings.Count(text[:at[0]], "\n")}
		if owners := ownersOption.FindStringSubmatch(command); owners != nil {
			lookup.Owners = strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(owners[1]))
		}
		for _, filter := range filterOption.FindAllStringSubmatch(command, -1) {
			lookup.Filters = append(lookup.Filters, tfcode.Filter{Name: filter[1], Values: strings.Split(strings.Join(filter[2:], ""), ",")})
		}
		// Without one, the query chooses, and that is not read.
		if len(lookup.Filters) > 0 {
			lookups = append(lookups, lookup)
		}
	}
	return lookups
}
