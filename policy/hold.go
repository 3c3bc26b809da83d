package policy

import (
	"slices"

	"geosync/internal/document"
	"geosync/internal/hold"
	"geosync/internal/lattice"
)

// Facts is all else that a decision depends on. None of it is stored.
type Facts struct {
	// AtStake: a topic under the key holds messages, a subscription or a
	// producer here, or nobody can tell. For a partitioned topic that is not
	// shown here: a plain topic has its name.
	AtStake bool
	// Leftovers: topics with nothing at stake lie under the key here. Beside
	// AtStake: they are being deleted right now, so the broker's word is no guide.
	Leftovers bool
	// Orphan: the parent key is not shown here.
	Orphan bool
	// HasChildren: a key or a znode under this one is shown here.
	HasChildren bool
	// Approved: an operator has reviewed this very state.
	Approved bool
	// Waived lists the holds that are approved in advance for this key.
	Waived []string
	// Braked: peers are deleting too many keys.
	Braked bool
	// GuardRetention: lower retention or TTL is to be held.
	GuardRetention bool
}

// guards reports whether a kind of hold still applies.
func (f Facts) guards(reason string) bool { return !f.Approved && !slices.Contains(f.Waived, reason) }

// Decide returns the entry that this cluster is to show. It never changes the
// state. Call it again whenever the state or a fact changes.
func (p Place) Decide(e Entry, facts Facts) Entry {
	shown := p.Key.shape().Read(e.Doc)
	target := p.target(e.State, e.State.Living(), shown)
	doc, accepted, reason := p.choose(e, shown, target, facts)
	if sameUnits(doc, target) && !e.Frozen {
		doc = target // for its spelling, which every cluster shares
	}
	if doc.Exists() && shown.Exists() && document.Same(doc.Data, shown.Data) {
		doc = shown
	}
	e.Frozen = e.Frozen && !facts.Approved
	return e.show(doc, target, accepted, reason)
}

// choose returns the document to show, the lives that it is drawn from, and
// the reason to give if that is not the target.
func (p Place) choose(e Entry, shown, next document.Doc, facts Facts) (document.Doc, lattice.Lives, string) {
	lives := e.State.Living()
	known := e.Accepted.Intersect(lives)
	atStake := facts.AtStake && !facts.Approved
	if e.Frozen && !facts.Approved {
		return shown, known, hold.Frozen
	}
	// The broker may be deleting the znode, so no new life moves into it.
	if hold.Clearing(e.Hold) && shown.Exists() && len(lives) > 0 {
		if doc, why := p.chooseDelete(e, shown, facts); hold.Clearing(why) {
			return doc, nil, why
		} else if !doc.Exists() {
			return doc, nil, hold.Undecided
		}
	}
	reason := hold.Delete
	if atStake && p.Key.Kind == Namespace && len(known) < len(lives) {
		lives, reason = known, hold.Join
		next = p.target(e.State, lives, shown)
	}
	switch {
	case !next.Exists() && reason == hold.Join:
		return shown, known, reason
	case !next.Exists():
		doc, why := p.chooseDelete(e, shown, facts)
		return doc, nil, why
	case facts.AtStake && p.Key.Kind == PartitionedTopic && !shown.Exists() && (!facts.Approved || e.Hold != hold.Shadow):
		return shown, known, hold.Shadow
	case facts.Orphan:
		return shown, known, hold.Parent
	case next.IsOpaque() || shown.IsOpaque():
		// No rule can look inside, so only what endangers nothing passes.
		if atStake || p.Key.Kind == Namespace && shown.Exists() && !shown.IsOpaque() && !facts.Approved {
			return shown, known, hold.Opaque
		}
	}
	if why := p.listsMustWait(e.State, lives, shown, next, facts); why != "" {
		if !shown.Exists() || shown.IsOpaque() {
			return shown, known, why
		}
		next, reason = p.withFields(next, shown, clusterLists...), why
	}
	if facts.AtStake && facts.guards(hold.Partitions) && p.lowersPartitions(shown, next) {
		next, reason = p.withFields(next, shown, partitions), hold.Partitions
	}
	if facts.AtStake && facts.GuardRetention && facts.guards(hold.Retention) && p.Key.Kind == Namespace && shown.Exists() {
		if names := shortened(shown, next); len(names) > 0 {
			if next = p.withFields(next, shown, names...); reason == hold.Delete {
				reason = hold.Retention
			}
		}
	}
	return next, lives, reason
}

// chooseDelete decides a key that has no living life. Removing only its znode
// would orphan its topics, so while there are any, the broker is to delete it.
func (p Place) chooseDelete(e Entry, shown document.Doc, facts Facts) (document.Doc, string) {
	approved := !facts.guards(hold.Delete) || e.Hold == hold.Cleanup
	switch {
	case !shown.Exists():
		return shown, hold.Delete
	case p.isOwnRecord():
		return shown, hold.Store
	case !approved && p.Key.Kind != FailoverDecision && (facts.Braked || e.Hold == hold.Brake):
		return shown, hold.Brake
	case approved && (facts.AtStake || facts.Leftovers || facts.HasChildren && p.Key.Kind == Namespace):
		return p.servedHere(shown), hold.Cleanup
	case e.Hold == hold.Sweep && facts.AtStake && facts.Leftovers:
		return shown, hold.Sweep
	case facts.AtStake || facts.HasChildren:
		return shown, hold.Delete
	case facts.Leftovers:
		return p.servedHere(shown), hold.Sweep
	default:
		return document.Doc{}, hold.Delete
	}
}

// servedHere lists this cluster alone, since a broker deletes no other namespace.
func (p Place) servedHere(doc document.Doc) document.Doc {
	if p.Key.Kind != Namespace || doc.IsOpaque() {
		return doc
	}
	alone := document.Doc{Units: lattice.Units{document.Unit(replication, p.Cluster): document.Member}}
	return p.withFields(doc, alone, clusterLists...)
}

func (p Place) withFields(next, shown document.Doc, names ...string) document.Doc {
	return p.Key.shape().Render(keepFields(next.Units, shown.Units, names...), next.Data)
}

// listsMustWait says why the new cluster lists may not be shown, if they would
// stop service, destroy topics, or unite the replication of two lives.
func (p Place) listsMustWait(state lattice.State, lives lattice.Lives, shown, next document.Doc, facts Facts) string {
	if p.Key.Kind != Namespace || p.hasLocalLists() || next.IsOpaque() {
		return ""
	}
	replicas, permitted := members(next.Units, replication), members(next.Units, allowed)
	if len(replicas) == 0 || len(permitted) > 0 && len(minus(replicas, permitted)) > 0 {
		return hold.Invalid
	}
	// Even with no topics: one can appear between this check and the apply.
	if facts.guards(hold.Leave) && p.isListed(shown) && !p.isListed(next) {
		return hold.Leave
	}
	added := minus(replicas, members(shown.Units, replication))
	for _, life := range lives {
		if facts.guards(hold.Union) && len(minus(added, members(state.View(lattice.Lives{life}, p.Key.safety), replication))) > 0 {
			return hold.Union
		}
	}
	return ""
}

// isOwnRecord: without the record of its own cluster, a broker serves nothing.
func (p Place) isOwnRecord() bool { return p.Key.Path == clustersRoot+"/"+p.Cluster }

// isListed: a broker destroys a namespace's topics when neither list names its cluster.
func (p Place) isListed(doc document.Doc) bool {
	return doc.Units[document.Unit(replication, p.Cluster)] != "" || doc.Units[document.Unit(allowed, p.Cluster)] != ""
}

// members returns the clusters in one list, in no order.
func members(units lattice.Units, list string) []string {
	var names []string
	for unit := range units {
		if field(unit) != list {
			continue
		}
		if path := document.Path(unit); len(path) == 2 {
			names = append(names, path[1])
		}
	}
	return names
}

func minus(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}
