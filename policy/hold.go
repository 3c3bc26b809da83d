package policy

import (
	"cmp"
	"slices"
	"strings"

	"geosync/policy/document"
	"geosync/policy/hold"
	"geosync/policy/merge"
)

// decision is one run of the hold rules. It notes each fact that it draws on.
type decision struct {
	Place
	entry Entry
	facts Facts
	asked Question

	shown, whole  document.Doc // the znode, and what all living lives add up to
	living, known merge.Lives  // known are the living ones that were accepted before
}

// Decide returns the entry that this cluster is to show. It never changes the
// state. The entry stands only if the facts have an answer to the question.
// Call it again whenever the state or a fact changes.
func (p Place) Decide(e Entry, facts Facts) (Entry, Question) {
	if e.Apart || e.Hold == hold.Upload {
		return e, Question{}
	}
	d := p.newDecision(e, facts)
	if facts.Brokers.Unfit() != nil && !p.Key.Kind.IsControl() {
		return d.withhold(), Question{}
	}
	if e.Frozen && !facts.Approved && !sameUnits(d.shown, d.whole) {
		return p.show(e, d.shown, d.whole, d.known, hold.Frozen), Question{}
	}
	if d.isFromTheFuture() {
		d.entry.Hold = hold.Clock
		return d.withhold(), Question{}
	}
	doc, accepted, reason := d.choose()
	// The lost log may have accepted lives that now seem to wait.
	if e.Frozen && !facts.Approved && !sameUnits(doc, d.shown) {
		return p.show(e, d.shown, d.whole, d.known, hold.Frozen), d.asked
	}
	if sameUnits(doc, d.whole) && len(accepted) == len(d.living) && !e.Frozen {
		doc = d.whole // for its template, which every cluster shares
	}
	if doc.Exists() && sameUnits(doc, d.shown) && document.Same(doc.Data, d.shown.Data) {
		doc = d.shown
	}
	if len(p.unsureTopics(e)) > 0 && sameUnits(doc, d.shown) {
		doc = d.shown // with its markers as they are
	} else {
		doc.Data = p.marked(e, doc.Data)
	}
	e.Frozen = false
	return p.show(e, doc, d.whole, accepted, reason), d.asked
}

func (p Place) newDecision(e Entry, facts Facts) *decision {
	d := &decision{Place: p, entry: e, facts: facts, shown: p.Key.shape().Read(e.Doc), living: p.Living(e)}
	d.known = e.Accepted.Intersect(d.living)
	d.whole = p.target(e, d.living, d.shown)
	return d
}

// Revoke returns a held entry with only the peers' revocations shown.
func (p Place) Revoke(e Entry) Entry {
	if e.Apart || e.Doc == nil {
		return e
	}
	return p.newDecision(e, Facts{}).withhold()
}

// isFromTheFuture reports whether a change is to wait since its stamp would beat every concurrent one.
func (d *decision) isFromTheFuture() bool {
	e, facts := d.entry, d.facts
	exempt := facts.Approved || d.Key.Kind.IsControl() || hold.Clearing(e.Hold) || e.Hold == hold.Vanished || e.Frozen
	return !exempt && (facts.Jumped || e.Hold == hold.Clock) && facts.Horizon > 0 && e.State.Latest() > facts.Horizon
}

// withhold shows no more of the peers' changes, and forgets no hold that only its reason keeps.
func (d *decision) withhold() Entry {
	e, doc := d.entry, d.shown
	// Access can be taken away beside any broker.
	if revoked := d.Key.revocations(doc.Units, d.whole.Units); len(revoked) > 0 && d.whole.Exists() && !d.Joins(e) && !e.Frozen {
		doc = d.Key.shape().Read(d.Key.Edited(doc.Data, revoked))
	}
	if slices.Contains([]string{"", hold.Undecided, hold.Revocation}, e.Hold) {
		e.Hold = hold.Store
	}
	return d.show(e, doc, d.whole, d.known, e.Hold)
}

// stake returns the brokers' word on the key. No topic lies under one that this cluster never showed, though one may lack its policies.
func (d *decision) stake() Answer {
	d.asked.Stake = d.asked.Stake || d.entry.WasShown || d.Key.Kind == TopicPolicies
	return d.facts.Answer
}

// choose returns the document to show, the lives that it is drawn from, and
// the reason to give if that is not the whole.
func (d *decision) choose() (document.Doc, merge.Lives, string) {
	if d.Key.Kind.IsMirrored() {
		return d.chooseMirrored()
	}
	if len(d.living) == 0 {
		doc, why := d.chooseDelete()
		return doc, nil, why
	}
	if d.entry.Hold == hold.Vanished && len(d.known) > 0 {
		return d.shown, d.known, hold.Vanished
	}
	if doc, why := d.clearFirst(); why != "" {
		return doc, nil, why
	}
	lives, closed := d.admit()
	next := d.drawnFrom(lives)
	if !next.Exists() {
		return d.shown, d.known, closed
	}
	if why := d.allMustWait(next); why != "" {
		return d.shown, d.known, why
	}
	next, why := d.safeParts(next, lives)
	switch {
	case !next.Exists():
		return d.shown, d.known, why
	case closed == hold.Join || closed == hold.Union:
		return next, lives, closed
	default:
		return next, lives, cmp.Or(why, closed)
	}
}

func (d *decision) drawnFrom(lives merge.Lives) document.Doc {
	if len(lives) == len(d.living) {
		return d.whole
	}
	return d.target(d.entry, lives, d.shown)
}

// allMustWait says why no part of a document may be shown.
func (d *decision) allMustWait(next document.Doc) string {
	if d.Key.Kind == PartitionedTopic && !d.shown.Exists() {
		d.asked.Plain = true
		if d.facts.AtStake && (!d.facts.Approved || d.entry.Hold != hold.Shadow) {
			return hold.Shadow
		}
	}
	if d.facts.Orphan {
		return hold.Parent
	}
	// No rule can look inside, so only what endangers nothing passes.
	if (next.IsOpaque() || d.shown.IsOpaque()) && !d.facts.Approved && d.Key.HoldsTopics() {
		if d.Key.Kind == Namespace && d.shown.Exists() && !d.shown.IsOpaque() || d.shown.Exists() && d.stake().AtStake {
			return hold.Opaque
		}
	}
	if next.IsOpaque() && !d.facts.Approved && d.Key.Kind == TopicPolicies && d.stake().AtStake {
		return hold.Opaque
	}
	return ""
}

// safeParts returns next with every field that must wait as it is shown, and the
// first reason. It returns no document if that is not possible.
func (d *decision) safeParts(next document.Doc, lives merge.Lives) (_ document.Doc, reason string) {
	if d.Key.Kind == PartitionedTopic && d.facts.guards(hold.Partitions) && d.lowersPartitions(d.shown, next) && d.stake().AtStake {
		return d.withFields(next, d.shown, partitions), hold.Partitions
	}
	// Every cluster makes the tenant public for itself, so a first join of tenants waits for no record.
	if joins := len(lives) > max(len(d.known), 1); d.Key.Kind == Tenant && !joins {
		return d.withoutUnknown(next)
	}
	if d.Key.Kind == TopicPolicies && !next.IsOpaque() {
		waiting, reason := d.topicRisks(next)
		if len(waiting) > 0 {
			next = d.withFields(next, d.shown, waiting...)
		}
		return next, reason
	}
	if d.Key.Kind != Namespace || next.IsOpaque() {
		return next, ""
	}
	var waiting []string
	reason = d.listsMustWait(next, lives)
	if reason != "" {
		waiting = clusterLists
	} else if unresolved := d.unresolved(next); len(unresolved) > 0 {
		waiting, reason = unresolved, hold.Missing
		// What the namespace names already may be lacking too, and only the new lists make it needed.
		if len(d.unresolved(d.withFields(next, d.shown, waiting...))) > 0 {
			waiting = append(waiting, clusterLists...)
		}
	}
	if slices.Contains(waiting, replication) && (!d.shown.Exists() || d.shown.IsOpaque()) {
		return document.Doc{}, reason
	}
	if len(waiting) > 0 {
		next = d.withFields(next, d.shown, waiting...)
		// With other lists, other things may be needed.
		if reason != hold.Missing {
			next = d.withFields(next, d.shown, d.unresolved(next)...)
		}
	}
	waiting = d.destructive(next)
	if len(waiting) > 0 {
		next = d.withFields(next, d.shown, waiting...)
		reason = cmp.Or(reason, hold.Retention)
	}
	return next, reason
}

// clearFirst has a key go before it is made again, with all that the broker keeps
// of it. It gives no reason if the new document can simply replace the old.
func (d *decision) clearFirst() (document.Doc, string) {
	// The broker may be deleting the znode, so no new life moves into it.
	going := hold.Clearing(d.entry.Hold) || d.facts.ParentGoes
	if !d.shown.Exists() || !going && !d.isReplaced() {
		return d.shown, ""
	}
	// The keys under it go too, and come back with it.
	d.facts.Leftovers = d.facts.Leftovers || d.facts.HasChildren && !d.facts.AtStake
	d.facts.HasChildren, d.facts.Braked = false, false
	switch doc, why := d.chooseDelete(); {
	case hold.Clearing(why):
		return doc, why
	case !doc.Exists():
		return doc, hold.Undecided
	default:
		return d.shown, ""
	}
}

// isReplaced reports whether a peer's delete and create have come as one, over something unused.
func (d *decision) isReplaced() bool {
	if !d.Key.HoldsTopics() || len(d.known) > 0 || d.facts.Approved || d.entry.Frozen || isKept(d.entry.State, d.living) {
		return false
	}
	stake := d.stake()
	return stake.Leftovers && !stake.AtStake
}

// chooseDelete decides a key that is to go. Removing only its znode would orphan
// its topics, so while there are any, the broker is to delete it.
func (d *decision) chooseDelete() (document.Doc, string) {
	shown, facts := d.shown, d.facts
	approved := !facts.guards(hold.Delete) || d.entry.Hold == hold.Cleanup
	switch {
	case !shown.Exists():
		return shown, hold.Delete
	case d.Key.Kind == TopicPolicies:
		return d.chooseRemoval()
	case d.isOwnRecord():
		return shown, hold.Store
	case !approved && !d.Key.Kind.IsControl() && (facts.Braked || d.entry.Hold == hold.Brake):
		return shown, hold.Brake
	case d.Key.HoldsTopics():
		return d.deleteTopics(approved)
	case facts.HasChildren, !approved && d.Key.IsReferredTo() && d.stake().AtStake:
		return shown, hold.Delete
	default:
		return document.Doc{}, hold.Delete
	}
}

func (d *decision) deleteTopics(approved bool) (document.Doc, string) {
	switch stake := d.stake(); {
	case approved && (stake.AtStake || stake.Leftovers || d.facts.HasChildren && d.Key.Kind == Namespace):
		return d.servedHere(d.shown), hold.Cleanup
	case d.entry.Hold == hold.Sweep && stake.AtStake && stake.Clearing:
		return d.shown, hold.Sweep
	case stake.AtStake || d.facts.HasChildren:
		return d.shown, hold.Delete
	case stake.Leftovers:
		return d.servedHere(d.shown), hold.Sweep
	default:
		return document.Doc{}, hold.Delete
	}
}

// servedHere lists this cluster alone, since a broker deletes no other namespace.
func (p Place) servedHere(doc document.Doc) document.Doc {
	if p.Key.Kind != Namespace || doc.IsOpaque() {
		return doc
	}
	alone := document.Doc{Units: merge.Units{document.Unit(replication, p.Cluster): document.Member}}
	return p.withFields(doc, alone, clusterLists...)
}

func (p Place) withFields(next, shown document.Doc, names ...string) document.Doc {
	return p.Key.shape().Render(keepFields(next.Units, shown.Units, names...), next.Data)
}

// listsMustWait says why the new cluster lists may not be shown, if they would
// stop service, destroy topics, or unite the replication of two lives.
func (d *decision) listsMustWait(next document.Doc, lives merge.Lives) string {
	switch {
	case d.Key.Kind != Namespace || d.hasLocalLists() || next.IsOpaque():
		return ""
	case !d.areValid(listsOf(next.Units), lives):
		return hold.Invalid
	case d.leaves(next):
		return hold.Leave
	case d.unites(next, lives):
		return hold.Union
	default:
		return ""
	}
}

// areValid takes an empty list only as a broker stored it, and not as a merge left it.
func (d *decision) areValid(lists Lists, lives merge.Lives) bool {
	if len(lists.Replication) > 0 {
		return len(lists.Faults()) == 0
	}
	isLegacy := strings.Count(d.Key.Namespace, "/") == 2
	stored := ReadPolicies([]byte(d.view(d.entry.State, lives)[templateUnit]))
	return len(stored.Replication) == 0 && (len(lists.Allowed) > 0 || isLegacy)
}

// leaves holds even with no topics: one can appear between this check and the apply.
func (d *decision) leaves(next document.Doc) bool {
	if !d.facts.guards(hold.Leave) || !d.isListed(d.shown) {
		return false
	}
	// A topic with a list of its own that lacks this cluster is kept by the allowed ones alone.
	isAllowed := document.Unit(allowed, d.Cluster)
	disallows := d.shown.Units[isAllowed] != "" && next.Units[isAllowed] == ""
	return !d.isListed(next) || disallows && d.facts.ShutsOut != nil && d.facts.ShutsOut()
}

func (d *decision) unites(next document.Doc, lives merge.Lives) bool {
	if !d.facts.guards(hold.Union) || len(lives) < 2 {
		return false
	}
	added := minus(listsOf(next.Units).Replication, listsOf(d.shown.Units).Replication)
	return slices.ContainsFunc(lives, func(life merge.Stamp) bool {
		return len(minus(added, listsOf(d.view(d.entry.State, merge.Lives{life})).Replication)) > 0
	})
}

// isOwnRecord: without the record of its own cluster, a broker serves nothing.
func (p Place) isOwnRecord() bool { return p.Key.Path == clustersRoot+"/"+p.Cluster }

// isListed: a broker destroys a namespace's topics when neither list names its cluster.
func (p Place) isListed(doc document.Doc) bool {
	return doc.Units[document.Unit(replication, p.Cluster)] != "" || doc.Units[document.Unit(allowed, p.Cluster)] != ""
}

func listsOf(units merge.Units) Lists {
	return Lists{Replication: document.Names(units, replication), Allowed: document.Names(units, allowed)}
}
