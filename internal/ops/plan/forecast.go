package plan

import (
	"maps"
	"slices"

	"geosync/cluster"
	"geosync/policy"
	"geosync/policy/hold"
	"geosync/policy/keyname"
	"geosync/policy/merge"
)

// forecast is one cluster as its sidecar would take it forward.
type forecast struct {
	Site
	graph    cluster.Graph
	by       policy.Author
	incoming map[string]merge.State
	answers  map[string]answered
	before   map[string][]byte // each key's doc before any link
}

func newForecast(site Site, graph cluster.Graph, by policy.Author) *forecast {
	f := &forecast{site, graph, by, map[string]merge.State{}, map[string]answered{}, map[string][]byte{}}
	f.adopt()
	for path, entry := range f.Entries {
		f.before[path] = entry.Doc
	}
	return f
}

type answered struct {
	policy.Question
	policy.Answer
}

func (f *forecast) entry(path string) policy.Entry { return f.Entries[path] }

func (f *forecast) place(key policy.Key) policy.Place {
	return policy.Locate(key, f.Name, f.Scope, f.entry)
}

func keysOf[V any](byPath map[string]V) []policy.Key {
	keys := make([]policy.Key, 0, len(byPath))
	for path := range byPath {
		keys = append(keys, keyname.At(path))
	}
	slices.SortFunc(keys, policy.Key.Compare)
	return keys
}

// adopt takes in the znodes and mirrored objects that the log lacks, as a sidecar's scan would.
func (f *forecast) adopt() {
	for _, key := range keysOf(f.Znodes) {
		entry := f.Entries[key.Path]
		znode := f.Znodes[key.Path]
		by := f.by
		if string(entry.Doc) != string(znode) {
			by.Direct = true
			by.Made = f.Made[key.Path]
			f.Entries[key.Path] = f.place(key).Adopt(entry, entry.Doc, znode, by)
		}
	}
	for _, s := range f.Sightings {
		f.Entries[s.Key.Path] = f.place(s.Key).Sight(f.Entries[s.Key.Path], s.Sighting, f.by)
	}
}

// carry takes every state as far as the links go.
func carry(all map[string]*forecast, graph cluster.Graph) {
	for _, f := range all {
		for path, entry := range f.Entries {
			f.incoming[path] = entry.State
		}
	}
	for moved := true; moved; {
		moved = false
		for _, link := range graph {
			to := all[link.To]
			if to.Brokers.Unfit() != nil {
				continue
			}
			for path, state := range all[link.From].incoming {
				if to.incoming[path].Lacks(state) && link.Filter.Allows(keyname.At(path)) {
					to.incoming[path] = to.incoming[path].Join(state)
					moved = true
				}
			}
		}
	}
}

// step decides each key that has news or is held, and reports whether any changed.
func (f *forecast) step() (changed bool) {
	due := maps.Clone(f.incoming)
	maps.DeleteFunc(due, func(path string, state merge.State) bool {
		return !f.Entries[path].State.Lacks(state) && f.Entries[path].Hold == ""
	})
	keys := keysOf(due)
	dead := func(key policy.Key) bool { return len(due[key.Path].Living()) == 0 }
	slices.SortFunc(keys, func(a, b policy.Key) int { return policy.ApplyOrder(a, dead(a), b, dead(b)) })
	children := map[string]int{}
	shown, deletes := map[bool]int{}, map[bool]int{} // by whether they are mirrored
	for path, entry := range f.Entries {
		if entry.Doc == nil {
			continue
		}
		key := keyname.At(path)
		shown[key.Kind.IsMirrored()]++
		children[key.Pins()]++
		if _, isDue := due[path]; isDue && dead(key) && !entry.Apart {
			deletes[key.Kind.IsMirrored()]++
		}
	}
	for _, key := range keys {
		before := f.Entries[key.Path]
		after := f.decide(key, policy.Facts{
			Brokers: f.Brokers, Orphan: key.Parent() != "" && f.Entries[key.Parent()].Doc == nil,
			HasChildren: children[key.Path] > 0, Braked: f.Holds.Brakes(deletes[key.Kind.IsMirrored()], shown[key.Kind.IsMirrored()]),
		})
		if before.Doc != nil && after.Doc == nil {
			children[key.Pins()]--
		}
		f.Entries[key.Path] = after
		changed = changed || !after.Equal(before)
	}
	return changed
}

func (f *forecast) decide(key policy.Key, facts policy.Facts) policy.Entry {
	place := f.place(key)
	own := place.Align(f.Entries[key.Path], f.by)
	merged := place.KeepOwn(place.Merge(own, f.incoming[key.Path]), own.State, f.by)
	if len(merged.State.Living()) > 1 {
		facts.Peers = f.graph.Carrying(key).Mutual(f.Name)
	}
	for {
		facts.Answer = f.answers[key.Path].Answer
		after, question := f.Holds.Decide(place, merged, facts)
		switch {
		case !f.answers[key.Path].Covers(question):
			f.answers[key.Path] = answered{question, f.Ask(key, question)}
		case hold.Clearing(after.Hold):
			return place.Forget(after, f.by) // it needs no operator
		default:
			return place.Consent(after, false, f.by)
		}
	}
}
