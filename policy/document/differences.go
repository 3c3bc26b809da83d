package document

import (
	"maps"
	"slices"
	"strings"

	"geosync/policy/merge"
)

// Difference is one setting that two documents disagree on. Its values are
// JSON with secrets redacted, and empty where the setting is unset.
type Difference struct {
	Field  string `json:"field"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// Field returns a unit's name for people.
func Field(unit string) string { return strings.TrimPrefix(unit, "/") }

// Differences lists, by name, the settings that differ.
func Differences(before, after merge.Units) []Difference {
	differences := []Difference{}
	for _, unit := range slices.Sorted(maps.Keys(before.Diff(after))) {
		differences = append(differences, Difference{Field(unit), Show(unit, before[unit]), Show(unit, after[unit])})
	}
	return differences
}
