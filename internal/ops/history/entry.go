package history

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"geosync/policy"
	"geosync/policy/document"
	"geosync/policy/hold"
	"geosync/policy/keyname"
	"geosync/policy/merge"
	"geosync/wal"
)

// entry is what one write did to a key on this cluster.
type entry struct {
	key    policy.Key
	verb   wal.Verb
	header wal.Header
	made   merge.Stamp
	by     string
	// These have only the settings that it changed. An unset one is empty.
	before, after merge.Units
}

// chronicler turns a log's records into entries. It does no I/O.
type chronicler struct {
	cluster string
	scope   policy.Scope
	// cleared has the settings that geosync has changed to have a broker delete a key, as they were.
	cleared map[string]merge.Units
}

func newChronicler(cluster string, scope policy.Scope) chronicler {
	return chronicler{cluster, scope, map[string]merge.Units{}}
}

// entries gives one for each write that a record is the first to show.
func (c chronicler) entries(key policy.Key, r wal.Record) []entry {
	if r.Change == nil || r.Does(wal.Unchanged) {
		return nil
	}
	before := merge.Units{}
	maps.Copy(before, r.Change.Undo)
	maps.Copy(before, c.cleared[key.Path])
	maps.DeleteFunc(before, func(unit, _ string) bool { return key.IsFlag(unit) })
	delete(c.cleared, key.Path)
	state := r.Entry.State
	switch {
	case r.Does(wal.Created):
		made := c.here(r)
		if lives := r.Entry.Accepted; len(lives) > 0 && !r.Entry.Apart {
			made = slices.MaxFunc(lives, merge.Stamp.Compare)
			made.Time = state.Made(made)
		}
		return []entry{c.entry(key, r, made, nil, key.Settings(r.Entry.Doc))}
	case r.Does(wal.Deleted):
		return []entry{c.entry(key, r, cmp.Or(r.Change.Ended, c.here(r)), before.With(nil), nil)}
	case hold.Clearing(r.Entry.Hold):
		c.cleared[key.Path] = before
		return nil
	default:
		return c.edits(key, r, before)
	}
}

func (c chronicler) edits(key policy.Key, r wal.Record, before merge.Units) (entries []entry) {
	after := key.Settings(r.Entry.Doc)
	byWrite := map[merge.Stamp]entry{}
	for unit, was := range before {
		if was == after[unit] {
			continue
		}
		made := c.writeOf(key, r, unit, after[unit])
		if _, known := byWrite[made]; !known {
			byWrite[made] = c.entry(key, r, made, merge.Units{}, merge.Units{})
		}
		byWrite[made].before[unit] = was
		byWrite[made].after[unit] = after[unit]
	}
	for _, made := range slices.SortedFunc(maps.Keys(byWrite), merge.Stamp.Compare) {
		entries = append(entries, byWrite[made])
	}
	return entries
}

func (c chronicler) entry(key policy.Key, r wal.Record, made merge.Stamp, before, after merge.Units) entry {
	e := entry{key: key, verb: r.Change.Verb, header: r.Header, made: made, before: before, after: after}
	if made.Cluster() == c.cluster {
		e.by = r.Change.By
	}
	return e
}

// writeOf returns the write that gave a setting its value.
func (c chronicler) writeOf(key policy.Key, r wal.Record, unit, value string) merge.Stamp {
	if r.Entry.Apart || (policy.Place{Key: key, Cluster: c.cluster, Scope: c.scope}).Keeps(unit) {
		return c.here(r)
	}
	for _, cell := range slices.Backward(r.Entry.State.Of(unit)) {
		if cell.Value == value {
			return cell.Stamp
		}
	}
	return c.latest(r)
}

// here stands for a write that made no stamp.
func (c chronicler) here(r wal.Record) merge.Stamp {
	return merge.Stamp{Time: r.Time, Actor: c.cluster}
}

func (c chronicler) latest(r wal.Record) merge.Stamp {
	if seen := r.Entry.State.Seen; len(seen) > 0 && !r.Entry.Apart {
		return slices.MaxFunc(seen, merge.Stamp.Compare)
	}
	return c.here(r)
}

var actions = map[wal.Verb]string{wal.Created: "created", wal.Updated: "updated", wal.Deleted: "deleted"}

func (e entry) time() time.Time { return time.UnixMilli(e.made.Time).UTC() }

func (e entry) shown() Change {
	return Change{
		Time: e.time(), Cluster: e.made.Cluster(), By: e.by, Key: keyname.Of(e.key.Path), Path: e.key.Path, Action: actions[e.verb],
		Sequence: e.header.Seq, Applied: time.UnixMilli(e.header.Time).UTC(), Fields: document.Differences(e.before, e.after),
	}
}
