package holds

import (
	"slices"
	"time"

	"geosync/compaction"
	"geosync/policy/document"
	"geosync/policy/keyname"
	"geosync/policy/merge"
)

// Edit is one write of one setting. Its value is JSON with secrets redacted,
// and empty if it unset the setting.
type Edit struct {
	Value   string    `json:"value"`
	Cluster string    `json:"cluster"`
	Time    time.Time `json:"time"`
}

// Conflict is an edit that lost.
type Conflict struct {
	Key    string `json:"key"`
	Path   string `json:"path"`
	Field  string `json:"field"`
	Loser  Edit   `json:"loser"`
	Winner *Edit  `json:"winner"` // nil if it lost to a delete of the key
}

func edit(cell merge.Cell) Edit {
	return Edit{document.Show(cell.Unit, cell.Value), cell.Stamp.Cluster(), time.UnixMilli(cell.Stamp.Time).UTC()}
}

// Conflicts lists the edits that lost. It reads only replicated state, so
// clusters that have the same writes give the same list.
func Conflicts(fold *compaction.Snapshot, pattern string) []Conflict {
	conflicts := []Conflict{}
	paths := fold.Conflicted()
	slices.Sort(paths)
	for _, path := range paths {
		key := keyname.At(path)
		if !Matches(pattern, key) {
			continue
		}
		entry := fold.Get(path).Entry
		losers := entry.Conflicts(key)
		for _, loser := range losers {
			conflict := Conflict{Key: keyname.Of(path), Path: path, Field: document.Field(loser.Unit), Loser: edit(loser)}
			for _, cell := range entry.State.Cells {
				lost := slices.ContainsFunc(losers, func(c merge.Cell) bool { return c.Unit == cell.Unit && c.Stamp == cell.Stamp })
				if cell.Unit == loser.Unit && !lost && len(loser.Lives.Intersect(entry.State.Living())) > 0 {
					conflict.Winner = new(edit(cell))
				}
			}
			conflicts = append(conflicts, conflict)
		}
	}
	return conflicts
}

func concealConflicts(conflicts *[]Conflict) {
	for i := range *conflicts {
		c := &(*conflicts)[i]
		c.Loser.Value = document.ConcealValue(c.Field, c.Loser.Value)
		if c.Winner != nil {
			c.Winner.Value = document.ConcealValue(c.Field, c.Winner.Value)
		}
	}
}
