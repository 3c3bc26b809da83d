// Package plan works out what a file's links would change, by running the merge
// and the hold rules over what the clusters hold now. It writes nothing. Its
// JSON names are a contract with scripts.
package plan

import (
	"bytes"
	"maps"
	"slices"
	"time"

	"geosync/cluster"
	"geosync/configs"
	"geosync/internal/ops/change"
	"geosync/internal/ops/holds"
	"geosync/internal/topics/mirror"
	"geosync/policy"
	"geosync/policy/hold"
	"geosync/policy/keyname"
	"geosync/policy/merge"
)

// Site is one cluster as it is now.
type Site struct {
	configs.Cluster
	Znodes  map[string][]byte
	Entries map[string]policy.Entry // from its log, if it has one
	Records []string                // the clusters that it has a record of
	Made    map[string]int64        // when each znode was
	// Sightings are what its brokers have in the namespaces that would start to be mirrored.
	Sightings []mirror.Sighting
	Brokers   policy.Brokers
	// Ask and Assess put questions to its broker.
	Ask    func(policy.Key, policy.Question) policy.Answer
	Assess func(policy.Place, policy.Entry) holds.Stakes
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
	// Observing says that none of this happens until the file stops saying so.
	Observing bool `json:"observing,omitempty"`
	// Unfit says why the cluster would take no change from a peer.
	Unfit string `json:"unfit,omitempty"`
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

// Make returns a plan per site. It takes their entries as far as the sidecars would.
func Make(sites []Site, graph cluster.Graph, now time.Time) []Plan {
	all := map[string]*forecast{}
	for _, site := range sites {
		by := policy.Author{Stamp: merge.Stamp{Time: now.UnixMilli(), Actor: site.Name + "/plan"}, Brokers: site.Brokers}
		all[site.Name] = newForecast(site, graph, by)
	}
	// A cluster's consent to a join lets others go on.
	for changed := true; changed; {
		changed = false
		carry(all, graph)
		for _, site := range sites {
			changed = all[site.Name].step() || changed
		}
	}
	plans := make([]Plan, len(sites))
	for i, site := range sites {
		plans[i] = all[site.Name].plan()
	}
	return plans
}

func (f *forecast) plan() Plan {
	p := Plan{
		Cluster: f.Name, Changes: []change.Change{}, Holds: []holds.Hold{}, Replication: []Replication{}, MissingRecords: []MissingRecord{},
		Observing: f.Observe,
	}
	if unfit := f.Brokers.Unfit(); unfit != nil {
		p.Unfit = unfit.Error()
	}
	keys := keysOf(f.Entries)
	docs := map[string][]byte{}
	dead := func(key policy.Key) bool { return len(f.Entries[key.Path].State.Living()) == 0 }
	slices.SortFunc(keys, func(a, b policy.Key) int { return policy.ApplyOrder(a, dead(a), b, dead(b)) })
	for _, key := range keys {
		place := f.place(key)
		entry := f.Entries[key.Path]
		docs[key.Path] = entry.Doc
		if entry.Hold == hold.Missing {
			docs[key.Path] = place.View(entry)
		}
		if before := f.before[key.Path]; entry.Hold != "" || !bytes.Equal(before, entry.Doc) {
			f.describe(&p, place, before, entry)
		}
	}
	p.MissingRecords = f.missingRecords(docs)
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
		h := holds.Describe(place, after, s.Assess(place, after))
		// Its stamps are the plan's own.
		h.Seen = ""
		h.Time = time.Time{}
		p.Holds = append(p.Holds, h)
	}
}

func (s Site) missingRecords(docs map[string][]byte) []MissingRecord {
	missing := []MissingRecord{}
	known := slices.Clone(s.Records)
	for _, path := range slices.Sorted(maps.Keys(docs)) {
		for _, name := range policy.ReadPolicies(docs[path]).Clusters() {
			if !slices.Contains(known, name) && docs["/admin/clusters/"+name] == nil {
				missing = append(missing, MissingRecord{name, keyname.Of(path)})
				known = append(known, name)
			}
		}
	}
	return missing
}
