package policy

import (
	"slices"
	"strings"

	"geosync/policy/document"
	"geosync/policy/merge"
)

// FromFormat1 returns a state that a record of format 1 stored, as it is stored now.
//
// There, is_allow_auto_update_schema had no cell while it was true, and stood only
// in the template. Each cell that this adds follows from one stored cell alone, so
// states merge alike before and after.
func (k Key) FromFormat1(state merge.State) merge.State {
	if k.Kind != Namespace {
		return state
	}
	unit := document.Unit(autoUpdate)
	var made []merge.Cell
	for _, cell := range state.Of(unit) {
		if cell.Value == "" {
			cell.Value = "true" // no admin call unsets it
		}
		made = append(made, cell)
	}
	for _, template := range state.Of(templateUnit) {
		sameWrite := func(cell merge.Cell) bool { return cell.Stamp == template.Stamp }
		if strings.Contains(template.Value, autoUpdate) && !slices.ContainsFunc(made, sameWrite) && k.Settings([]byte(template.Value))[unit] == "true" {
			// A broker may have filled it in, so any edit of it wins.
			made = append(made, merge.Cell{Unit: unit, Value: "true", Stamp: template.Stamp, Lives: template.Lives, Kind: merge.Incidental})
		}
	}
	return state.Replace(unit, made)
}
