package history

import (
	"maps"
	"slices"
	"time"

	"geosync/policy"
	"geosync/policy/document"
	"geosync/policy/keyname"
	"geosync/policy/merge"
	"geosync/wal"
)

// Left is a chosen change that stays, because of a later one.
type Left struct {
	Key   string `json:"key"`
	Path  string `json:"path"`
	Field string `json:"field,omitempty"` // empty for the whole key
	// Action, Time and Cluster are the later change's.
	Action  string    `json:"action"`
	Time    time.Time `json:"time"`
	Cluster string    `json:"cluster"`
}

// undoing walks back through one key's entries.
type undoing struct {
	key      policy.Key
	settings merge.Units // nil while the key does not exist
	left     []Left

	// The entries that are not chosen, and so stay: any, one of the whole key, and one for each setting.
	any, whole *entry
	units      map[string]*entry
}

// undo returns a key's doc without the chosen ones of its entries, which are in the log's order.
func undo(key policy.Key, doc []byte, entries []entry, isChosen func(entry) bool) (after []byte, left []Left) {
	u := undoing{key: key, settings: key.Settings(doc), units: map[string]*entry{}}
	if doc == nil {
		u.settings = nil
	}
	for _, e := range slices.Backward(entries) {
		if isChosen(e) {
			u.takeBack(e)
		} else {
			u.keep(e)
		}
	}
	switch {
	case u.settings == nil:
		return nil, u.left
	case doc == nil:
		return key.Edited([]byte("{}"), u.settings), u.left
	}
	edits := key.Settings(doc).Diff(u.settings)
	maps.DeleteFunc(edits, func(unit, _ string) bool { return key.IsFlag(unit) })
	return key.Edited(doc, edits), u.left
}

func (u *undoing) keep(e entry) {
	u.any = &e
	if e.verb != wal.Updated {
		u.whole = &e
		return
	}
	for unit := range e.before {
		u.units[u.groupOf(unit)] = &e
	}
}

// groupOf gives one name to the settings that make sense only together.
func (u *undoing) groupOf(unit string) string {
	if u.key.IsJoint(unit) {
		return "joint"
	}
	return unit
}

func (u *undoing) takeBack(e entry) {
	switch {
	case e.verb == wal.Created && u.settings == nil:
	case e.verb == wal.Created && u.any != nil:
		u.leave("", u.any)
	case e.verb == wal.Created:
		u.settings = nil
	case u.whole != nil:
		u.leave("", u.whole)
	case e.verb == wal.Deleted && u.settings == nil:
		u.settings = e.before.With(nil)
	case e.verb == wal.Updated && u.settings != nil:
		u.takeBackEdit(e)
	}
}

func (u *undoing) takeBackEdit(e entry) {
	edits := merge.Units{}
	for _, unit := range slices.Sorted(maps.Keys(e.before)) {
		if later := u.units[u.groupOf(unit)]; later == nil {
			edits[unit] = e.before[unit]
		} else if u.settings[unit] != e.before[unit] {
			u.leave(unit, later)
		}
	}
	u.settings = u.settings.With(edits)
}

func (u *undoing) leave(unit string, later *entry) {
	l := Left{keyname.Of(u.key.Path), u.key.Path, document.Field(unit), actions[later.verb], later.time(), later.made.Cluster()}
	if !slices.ContainsFunc(u.left, func(other Left) bool { return other.Field == l.Field }) {
		u.left = append(u.left, l)
	}
}
