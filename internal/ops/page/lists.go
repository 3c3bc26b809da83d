package page

import (
	"cmp"
	"slices"
	"strings"

	"geosync/internal/ops/history"
	"geosync/internal/ops/holds"
	"geosync/policy"
)

const (
	maxHolds     = 10 // of each cluster
	maxFields    = 10 // of each hold or change
	maxConflicts = 20
)

// keyCount is how many keys a cluster has in a list, and why they are not shown.
type keyCount struct {
	Cluster string
	Keys    int
	Note    string
}

type heldView struct {
	keyCount
	Holds bounded[holdView]
}

type holdView struct {
	holds.Hold
	Changes bounded[policy.Readable]
	// The commands are empty where they do not apply.
	Approve, Reject, Separate string
}

type conflictsView struct {
	Tallies []keyCount
	bounded[conflictView]
}

type conflictView struct {
	holds.Conflict
	Clusters []string // those that list it
}

type changeView struct {
	history.Change
	Settings bounded[policy.Readable]
}

func viewChanges(changes []history.Change) (views []changeView) {
	for _, c := range changes {
		v := changeView{Change: c}
		if c.Action == "updated" {
			v.Settings = first(maxFields, policy.ReadableDifferences(c.Fields))
		}
		views = append(views, v)
	}
	return views
}

func (l list[T]) keyCount(cluster string) keyCount {
	count := keyCount{Cluster: cluster, Keys: l.keys}
	if l.tooMany {
		count.Note = "too many to list here"
	} else if l.err != nil {
		count.Note = "cannot be listed here: " + l.err.Error()
	}
	return count
}

func viewHolds(f facts) (views []heldView) {
	for i, l := range f.holds {
		if l.keys == 0 {
			continue
		}
		var held []holdView
		for _, h := range l.items {
			held = append(held, viewHold(h, f.Clusters[i].Name))
		}
		views = append(views, heldView{l.keyCount(f.Clusters[i].Name), first(maxHolds, held)})
	}
	return views
}

func viewHold(h holds.Hold, cluster string) holdView {
	key := h.Key
	if strings.HasPrefix(key, "-") || command(key) == "" {
		key = h.Path // which is no flag, and has a topic's name escaped
	}
	v := holdView{Hold: h, Changes: first(maxFields, policy.ReadableDifferences(h.Fields))}
	if h.Approvable {
		v.Approve = command("holds", "approve", key, "--cluster", cluster, "--seen", h.Seen)
	}
	if !strings.HasPrefix(h.Rejection, "cannot") {
		v.Reject = command("holds", "reject", key, "--cluster", cluster, "--seen", h.Seen)
	}
	if h.Separable {
		v.Separate = command("holds", "separate", key, "--cluster", cluster, "--seen", h.Seen)
	}
	return v
}

// viewConflicts lists each conflict once, the newest first.
func viewConflicts(f facts) (v conflictsView) {
	type identity struct {
		path, field   string
		loser, winner holds.Edit
	}
	var all []conflictView
	places := map[identity]int{}
	for i, l := range f.conflicts {
		if l.keys > 0 {
			v.Tallies = append(v.Tallies, l.keyCount(f.Clusters[i].Name))
		}
		for _, c := range l.items {
			id := identity{c.Path, c.Field, c.Loser, *cmp.Or(c.Winner, &holds.Edit{})}
			place, known := places[id]
			if !known {
				place = len(all)
				places[id] = len(all)
				all = append(all, conflictView{Conflict: c})
			}
			all[place].Clusters = append(all[place].Clusters, f.Clusters[i].Name)
		}
	}
	slices.SortStableFunc(all, func(a, b conflictView) int { return b.Loser.Time.Compare(a.Loser.Time) })
	v.bounded = first(maxConflicts, all)
	return v
}
