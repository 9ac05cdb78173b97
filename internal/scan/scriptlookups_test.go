package scan

import (
	"slices"
	"testing"
)

func TestScriptFiltersKeepTheirSpaces(t *testing.T) {
	for _, filter := range []string{
		`'Name=name,Values=Acme Web *'`, `"Name=name,Values=Acme Web *"`, `Name=name,Values="Acme Web "*`, `Name=name,Values=Acme\ Web\ *`,
		`"Name=name,Values='Acme Web *'"`, `'[{"Name": "name", "Values": ["Acme Web *"]}]'`,
	} {
		found := scriptLookups("a.sh", "aws ec2 describe-images --filters "+filter+" --query 'max_by(Images, &CreationDate)'")
		if len(found) != 1 || len(found[0].Filters) != 1 || !slices.Equal(found[0].Filters[0].Values, []string{"Acme Web *"}) {
			t.Errorf("%s gives %+v", filter, found)
		}
	}
}

func TestTakingTheOldestAMIIsNoLookup(t *testing.T) {
	for query, want := range map[string]int{
		`'sort_by(Images, &CreationDate)[*].[ImageId]' | head -n 1`: 0,
		`'sort_by(Images, &CreationDate)[0]'`:                       0,
		`'reverse(sort_by(Images, &CreationDate))[0]'`:              1,
		`'Images[*].[CreationDate,ImageId]' | sort -r | head -n 1`:  1,
		`'sort_by(Images, &CreationDate)[*].[ImageId]' | tail -n 1`: 1,
	} {
		if found := scriptLookups("a.sh", "aws ec2 describe-images --filters Name=name,Values=web-* --query "+query); len(found) != want {
			t.Errorf("%s gives %d lookups, want %d", query, len(found), want)
		}
	}
}
