package tfplan

import (
	"fmt"

	"pipeline-gen/internal/notice"

	tfjson "github.com/hashicorp/terraform-json"
)

// maxTwinCandidates bounds a search that compares each destroy with each create.
const maxTwinCandidates = 500

// SuggestMoves finds each destroyed resource that has exactly one twin among those created, and that one no other.
func SuggestMoves(shown *tfjson.Plan) (notes []notice.Warning) {
	var destroyed, created []*tfjson.ResourceChange
	for _, change := range shown.ResourceChanges {
		switch actions := change.Change.Actions; {
		case actions.Delete() && change.DeposedKey == "":
			destroyed = append(destroyed, change)
		case actions.Create():
			created = append(created, change)
		}
	}
	if len(destroyed) > maxTwinCandidates || len(created) > maxTwinCandidates {
		return nil
	}
	twins := map[*tfjson.ResourceChange][]*tfjson.ResourceChange{}
	for _, from := range destroyed {
		for _, to := range created {
			if from.Type == to.Type && fits(from.Change.Before, to.Change.After, to.Change.AfterUnknown) {
				twins[from], twins[to] = append(twins[from], to), append(twins[to], from)
			}
		}
	}
	for _, from := range destroyed {
		if len(twins[from]) == 1 && len(twins[twins[from][0]]) == 1 {
			to := twins[from][0]
			notes = append(notes, notice.MayBeMoved.With(from.Address, to.Address))
		}
	}
	return notes
}

// fits reports whether every known value of a new resource is the old one's.
func fits(before, after, unknown any) bool {
	for name, value := range object(after) {
		old := object(before)[name]
		// A provider fills in zero values for what the code leaves out.
		unset := value == nil && (old == false || fmt.Sprint(old) == "0")
		if !isUnknown(object(unknown)[name]) && !unset && !same(old, value) {
			return false
		}
	}
	return true
}
