// Package plan works out what a file's links would change, by running the merge
// and the hold rules over what the clusters hold now. It writes nothing. Its
// JSON names are a contract with scripts.
package plan

import (
	"maps"
	"slices"
	"time"

	"geosync/cluster"
	"geosync/internal/admin"
	"geosync/internal/change"
	"geosync/internal/config"
	"geosync/internal/core"
	"geosync/internal/fitness"
	"geosync/internal/hold"
	"geosync/internal/holds"
	"geosync/internal/keyname"
	"geosync/internal/lattice"
	"geosync/policy"
)

// Site is one cluster as it is now.
type Site struct {
	config.Cluster
	Znodes  map[string][]byte
	Entries map[string]policy.Entry // from its log, if it has one
	Records []string                // the clusters that it has a record of
	Release policy.Release
	// Ask and Usage put questions to its broker. Usage gives nil for no answer.
	Ask   func(core.Ask) core.Answered
	Usage func(policy.Key) *admin.Usage
}

// Plan is what would become of one cluster.
type Plan struct {
	Cluster string          `json:"cluster"`
	Changes []change.Change `json:"changes"`
	Holds   []holds.Hold    `json:"holds"`
	// Replication lists the namespaces whose messages would start to be copied.
	Replication []Replication `json:"replication"`
	// MissingRecords lists the clusters that documents would name with no record here.
	MissingRecords []MissingRecord `json:"missingRecords"`
	// Conflicts counts the changed keys in which clusters set one field differently.
	Conflicts int `json:"conflicts"`
}

// Replication is geo-replication that would start.
type Replication struct {
	Namespace string   `json:"namespace"`
	To        []string `json:"to"`
}

// MissingRecord is a cluster, and the first key that names it.
type MissingRecord struct {
	Cluster string `json:"cluster"`
	NamedBy string `json:"namedBy"`
}

// Make returns a plan per site. Those with no log start their sidecars in order.
func Make(sites []Site, graph cluster.Graph, now time.Time) []Plan {
	states := map[string]map[string]lattice.State{}
	for i := range sites {
		sites[i].adopt(lattice.Stamp{Time: now.UnixMilli() + int64(i), Actor: sites[i].Name + "/plan"})
		states[sites[i].Name] = map[string]lattice.State{}
		for path, entry := range sites[i].Entries {
			states[sites[i].Name][path] = entry.State
		}
	}
	for moved := true; moved; {
		moved = false
		for _, link := range graph {
			for path, state := range states[link.From] {
				if there := states[link.To]; there[path].Lacks(state) && link.Filter.Allows(keyname.At(path)) {
					there[path], moved = there[path].Join(state), true
				}
			}
		}
	}
	plans := make([]Plan, len(sites))
	for i, site := range sites {
		plans[i] = site.plan(states[site.Name])
	}
	return plans
}

func (s Site) place(key policy.Key) policy.Place {
	return policy.Place{Key: key, Cluster: s.Name, Scope: s.Scope}
}

// adopt takes in the znodes that the log lacks, as a sidecar's scan would.
func (s Site) adopt(stamp lattice.Stamp) {
	for path, znode := range s.Znodes {
		if entry := s.Entries[path]; string(entry.Doc) != string(znode) {
			s.Entries[path] = s.place(keyname.At(path)).Adopt(entry, entry.Doc, znode, policy.Author{Stamp: stamp, Release: s.Release})
		}
	}
}

func (s Site) plan(states map[string]lattice.State) Plan {
	p := Plan{Cluster: s.Name, Changes: []change.Change{}, Holds: []holds.Hold{}, Replication: []Replication{}, MissingRecords: []MissingRecord{}}
	var keys []policy.Key
	shown, children, deletes := map[string]bool{}, map[string]int{}, 0
	dead := func(key policy.Key) bool { return len(states[key.Path].Living()) == 0 }
	for path, state := range states {
		key, entry := keyname.At(path), s.Entries[path]
		if entry.Doc != nil {
			shown[path] = true
			children[key.Parent()]++
		}
		if entry.State.Lacks(state) || entry.Hold != "" {
			if keys = append(keys, key); dead(key) && entry.Doc != nil {
				deletes++
			}
		}
	}
	braked := s.Holds.Brakes(deletes, len(shown))
	slices.SortFunc(keys, func(a, b policy.Key) int { return policy.ApplyOrder(a, dead(a), b, dead(b)) })
	docs := maps.Clone(s.Znodes)
	for _, key := range keys {
		place, before := s.place(key), s.Entries[key.Path]
		merged := before
		merged.State = states[key.Path]
		facts := policy.Facts{Orphan: key.Parent() != "" && !shown[key.Parent()], HasChildren: children[key.Path] > 0, Braked: braked}
		after, _ := s.Holds.Decide(place, merged, facts, func(question core.Ask) (core.Answered, bool) { return s.Ask(question), true })
		if hold.Clearing(after.Hold) {
			after.Doc, after.Hold = nil, "" // it needs no operator
		}
		if docs[key.Path], shown[key.Path] = after.Doc, after.Doc != nil; before.Doc != nil && after.Doc == nil {
			children[key.Parent()]--
		}
		s.describe(&p, place, before.Doc, after)
	}
	p.MissingRecords = s.missingRecords(docs)
	return p
}

func (s Site) describe(p *Plan, place policy.Place, before []byte, after policy.Entry) {
	if c, differs := change.Describe(place.Key, before, after.Doc); differs {
		p.Changes = append(p.Changes, c)
		if len(after.Conflicts(place.Key)) > 0 {
			p.Conflicts++
		}
	}
	if to := holds.Starts(place, before, after.Doc); len(to) > 0 {
		p.Replication = append(p.Replication, Replication{place.Key.Namespace, to})
	}
	if after.Hold != "" {
		var usage *admin.Usage
		if place.Key.HoldsTopics() {
			usage = s.Usage(place.Key)
		}
		h := holds.Describe(place, after, usage)
		h.Seen, h.Time = "", time.Time{} // its stamps are the plan's own
		p.Holds = append(p.Holds, h)
	}
}

func (s Site) missingRecords(docs map[string][]byte) []MissingRecord {
	missing, known := []MissingRecord{}, slices.Clone(s.Records)
	for _, path := range slices.Sorted(maps.Keys(docs)) {
		for _, name := range fitness.Clusters(docs[path]) {
			if !slices.Contains(known, name) && docs["/admin/clusters/"+name] == nil {
				missing, known = append(missing, MissingRecord{name, keyname.Of(path)}), append(known, name)
			}
		}
	}
	return missing
}
