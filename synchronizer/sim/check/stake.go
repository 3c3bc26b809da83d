package check

import (
	"bytes"
	"maps"
	"slices"

	"geosync/policy/hold"
)

// checkStake tests what peers' writes did to the document that was here.
func (t *Term) checkStake(path string, local, e entry) {
	if bytes.Equal(local.Doc, e.Doc) || local.Doc == nil && local.known != 0 { // that one is put back
		return
	}
	before, after := t.checker.read(local.Doc), t.checker.read(e.Doc)
	if after.needsGroup(t.Name) && !before.needsGroup(t.Name) && !hold.Clearing(e.Hold) && t.Site.Doc(Group) == nil && !t.foundGroup[path] {
		t.fail(NoSurpriseLoss, path, "record %d needs a resource group that this cluster lacks", e.seq)
	}
	switch {
	case local.Doc == nil:
		return
	case t.wasOrdered(Approve, path, e.past):
		t.checker.Met["approved hold"]++
		return
	case e.Doc != nil && before.lists(t.Name) && !after.lists(t.Name):
		t.fail(NoSurpriseLoss, path, "record %d takes this cluster off both lists", e.seq)
	}
	if promise, harm := t.harm(path, local, e); harm != "" {
		if t.Site.AtStake(path) && !t.cleared[path] {
			t.fail(promise, path, "record %d %s, while it is in use", e.seq, harm)
		}
		delete(t.cleared, path)
	} else if after[ttl] != before[ttl] && after[ttl] != "" && t.Site.AtStake(path) {
		t.checker.Met["TTL that harms no backlog"]++
	}
}

// harm says what a record would do to topics in use, if there were any.
func (t *Term) harm(path string, local, e entry) (Promise, string) {
	before, after := t.checker.read(local.Doc), t.checker.read(e.Doc)
	switch {
	case e.Doc == nil:
		return NoSurpriseLoss, "deletes it"
	case number(after[partitions]) < number(before[partitions]):
		return NoSurpriseLoss, "lowers its partitions"
	case after.expiresSooner(before) && after.lists(t.Name):
		return NoSurpriseLoss, "expires its backlog"
	case e.known&^local.known&^t.approved[path] == 0:
		return 0, ""
	}
	h := t.checker.histories[path]
	foreign := slices.Collect(maps.Keys(diff(before, after)))
	if local.known != 0 {
		own := outcomeOf(h.rivals(e.past), local.known)
		foreign = slices.DeleteFunc(foreign, func(name string) bool { return !slices.Contains(own.misses(after), name) })
	}
	foreign = slices.DeleteFunc(foreign, func(name string) bool { return after[name] == "" && h.removes(e.past&^h.madeTo(e.past, e.past), name) })
	switch {
	case isTenant(path) && slices.ContainsFunc(foreign, isAccess):
		return Access, "gives it the admins of a tenant that was created apart"
	case isNamespace(path) && len(foreign) > 0:
		return NoSurpriseLoss, "gives it the settings of a namespace that was created apart"
	default:
		return 0, ""
	}
}

// checkBrake tests that a term applies no more of its peers' deletes than it may. A run is shorter than the brake's window.
// A key of several lives can end by two peers' changes, of which neither is a delete.
func (t *Term) checkBrake(path string, prev, local, e entry) {
	if prev.Doc != nil && local.Doc == nil {
		for _, other := range t.checker.clusters {
			other.showedAtDelete[path] = other.latest[path].Doc != nil && other.latest[path].known == prev.known
		}
	}
	hasJustCome := prev.living.size() == 1 && prev.known != 0 && e.living == 0 && local.Doc != nil
	if !hasJustCome || !t.showedAtDelete[path] || e.Doc != nil || t.wasOrdered(Approve, path, e.past) {
		return
	}
	t.deletes++
	if t.Brake > 0 && t.deletes > t.Brake {
		t.fail(NoSurpriseLoss, path, "record %d is its term's delete number %d, past the brake", e.seq, t.deletes)
	}
}
