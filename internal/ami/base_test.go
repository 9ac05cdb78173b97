package ami_test

import (
	"net/url"
	"testing"

	"pipeline-gen/internal/ami"
	"pipeline-gen/internal/testkit"
)

func TestAFiltersValueIsALineOfCSV(t *testing.T) {
	ec2, client := newScripted(t)
	var sent []string
	ec2.script = func(_ string, form url.Values) string {
		sent = numbered(form, "Filter.1.Value.%d")
		return "<imagesSet><item><imageId>ami-1</imageId></item></imagesSet>"
	}
	_, err := client.Base(t.Context(), region, ami.Query{Filters: map[string]string{"description": `"Ubuntu, 24.04*", Debian 5" *`}})
	testkit.Must(t, err)
	expect(t, "values", sent, []string{"Ubuntu, 24.04*", `Debian 5" *`})
}
