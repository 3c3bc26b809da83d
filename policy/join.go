package policy

import (
	"maps"
	"slices"

	"geosync/policy/document"
	"geosync/policy/hold"
	"geosync/policy/merge"
)

// Joins reports whether the entry has a life that this cluster does not show yet.
func (p Place) Joins(e Entry) bool { return len(p.Living(e).Without(e.Accepted)) > 0 }

// admit returns the lives to show, and why if that is not all.
func (d *decision) admit() (merge.Lives, string) {
	offered := slices.DeleteFunc(slices.Clone(d.living), func(life merge.Stamp) bool {
		return !slices.Contains(d.known, life) && !d.Family.admits(life)
	})
	closed := ""
	if len(offered) < len(d.living) {
		closed = hold.Parent
	}
	if len(offered) == len(d.known) {
		return offered, closed
	}
	joined := d.joined(d.entry, offered)
	if why := d.joinMustWait(joined); why != "" {
		return d.known, why
	}
	if len(joined) < len(offered) {
		d.living = d.living.Without(offered.Without(joined))
		d.whole = d.target(d.entry, d.living, d.shown)
	}
	return joined, closed
}

// joinMustWait says why lives that are new here may not be shown with, or in place of, the known ones.
func (d *decision) joinMustWait(offered merge.Lives) string {
	if !d.Key.IsJoinable() || d.facts.Approved && d.entry.Hold == hold.JoinElsewhere {
		return ""
	}
	if consentOf(d.entry, d.Cluster, d.joined(d.entry, d.living)) == operatorConsents {
		d.facts.Waived = append(slices.Clip(d.facts.Waived), hold.Union)
	} else if why := d.joinHarms(offered); why != "" {
		return why
	}
	if len(d.Awaited(d.entry, d.facts.Peers)) > 0 {
		return hold.JoinElsewhere
	}
	return ""
}

func (d *decision) joinHarms(offered merge.Lives) string {
	own, joined := d.shown, d.drawnFrom(offered)
	if len(d.known) > 0 {
		own = d.drawnFrom(d.known)
	}
	switch {
	case d.facts.Approved, sameUnits(own, joined):
	case d.showsOnlyApart(d.entry), d.Key.Kind == Namespace && d.stake().AtStake:
		return hold.Join
	case own.Exists() && d.Key.ChangesAccess(own.Units, joined.Units) && d.stake().HasTopics:
		return hold.Join
	case d.Key.Kind != Namespace || d.hasLocalLists() || joined.IsOpaque():
	case isKept(d.entry.State, d.living) && d.leaves(joined):
		return hold.Join // a namesake has rejected this one
	case d.unites(joined, offered):
		return hold.Union
	}
	return ""
}

// IsJoinable reports whether the key has others under it, which follow its first join.
func (k Key) IsJoinable() bool { return k.Kind == Tenant || k.Kind == Namespace }

// ChangesAccess reports whether two documents differ in who may do what.
func (k Key) ChangesAccess(before, after merge.Units) bool {
	for unit := range before.Diff(after) {
		if k.has(access, unit) {
			return true
		}
	}
	return false
}

// differ reports whether a key has several lives with other settings. The clusters
// join those together or not at all: one that went ahead would edit and delete the
// others' key as its own, and geo-replicate into it.
func (p Place) differ(e Entry, living merge.Lives) bool {
	if len(living) < 2 || !p.Key.IsJoinable() {
		return false
	}
	settings := func(life merge.Stamp) merge.Units {
		view := p.view(e.State, merge.Lives{life})
		delete(view, templateUnit)
		return view
	}
	first := settings(living[0])
	return slices.ContainsFunc(living[1:], func(life merge.Stamp) bool { return !maps.Equal(first, settings(life)) })
}

// The values of a joinNote.
const (
	rulesConsent     = "1"
	operatorConsents = "approved"
)

// consentOf returns a cluster's consent to joining all these lives, or "".
func consentOf(e Entry, cluster string, living merge.Lives) string {
	for _, cell := range slices.Backward(e.State.Of(joinNote + cluster)) {
		if len(living.Without(cell.Lives)) == 0 {
			return cell.Value
		}
	}
	return ""
}

// Awaited returns those of the peers that made a life of the key and have yet to consent to its join.
func (p Place) Awaited(e Entry, peers []string) (clusters []string) {
	living := p.joined(e, p.Living(e))
	if !p.differ(e, living) {
		return nil
	}
	for _, peer := range peers {
		if len(madeBy(living, peer)) > 0 && consentOf(e, peer, living) == "" {
			clusters = append(clusters, peer)
		}
	}
	return clusters
}

// Consent tells the peers where this cluster stands on a join, as Decide has just found.
// It also keeps an approval until they agree.
func (p Place) Consent(e Entry, approved bool, by Author) Entry {
	living := p.joined(e, p.Living(e))
	if e.Apart || !p.differ(e, living) {
		return e
	}
	given := consentOf(e, p.Cluster, living)
	isMaker := len(madeBy(living, p.Cluster)) > 0
	consent := given
	switch {
	case approved && e.Hold == hold.JoinElsewhere:
		consent = operatorConsents
	case given == operatorConsents || !isMaker:
	case e.Hold == hold.JoinElsewhere || !p.Joins(e):
		consent = rulesConsent
	case e.Hold == hold.Join || e.Hold == hold.Union:
		consent = "" // something has come to be at stake
	}
	if consent != given {
		e.State = e.State.Update(living, merge.Edits{joinNote + p.Cluster: note(consent)}, by.Stamp)
	}
	// This also has the makers look at a join that is older than their notes.
	isNoted := slices.ContainsFunc(e.State.Of(sideNote+p.Cluster), func(cell merge.Cell) bool { return slices.Equal(cell.Lives, e.Accepted) })
	if !isMaker && p.Joins(e) && !isNoted {
		e.State = e.State.Update(e.Accepted, merge.Edits{sideNote + p.Cluster: note("1")}, by.Stamp)
	}
	return e
}

// waiting returns the lives that a view of these leaves out, but for those that give way to them.
func (p Place) waiting(e Entry, lives merge.Lives) merge.Lives {
	return p.joined(e, p.Living(e)).Without(lives)
}

// shutOut takes out of a view what was written for it together with lives that
// still wait here. Such a write has replaced the cells before it, so those units
// stay as they are shown.
func (k Key) shutOut(view merge.Units, state merge.State, lives, waiting merge.Lives, shown document.Doc) {
	if len(waiting) == 0 {
		return
	}
	jointCrosses := false
	for cells := range state.Units() {
		var newest merge.Cell
		crosses := false
		for _, cell := range cells {
			if cell.BelongsTo(lives) {
				newest = cell
				crosses = crosses || cell.BelongsTo(waiting)
			}
		}
		value := newest.Value
		jointCrosses = jointCrosses || crosses && k.IsJoint(newest.Unit)
		switch {
		case !crosses || IsNote(newest):
			continue
		case newest.Unit == templateUnit && newest.BelongsTo(waiting):
			value = string(shown.Data)
		case newest.BelongsTo(waiting):
			value = shown.Units[newest.Unit]
		}
		view[newest.Unit] = value
		if value == "" {
			delete(view, newest.Unit)
		}
	}
	if jointCrosses {
		maps.DeleteFunc(view, func(unit, _ string) bool { return k.IsJoint(unit) })
		for unit, value := range shown.Units {
			if k.IsJoint(unit) {
				view[unit] = value
			}
		}
	}
}

// KeepOwn writes again the settings whose cells a merge has taken along with a
// namesake's edit. A format 1 record has cells that belong to both.
func (p Place) KeepOwn(e Entry, before merge.State, by Author) Entry {
	own := e.Accepted.Intersect(e.State.Living())
	others := e.State.Living().Without(own)
	if len(own) == 0 || len(others) == 0 {
		return e
	}
	belongs := func(cells []merge.Cell, to merge.Lives) bool {
		return slices.ContainsFunc(cells, func(cell merge.Cell) bool { return cell.BelongsTo(to) })
	}
	lost := p.cells(p.Key.shape().Read(e.Doc))
	maps.DeleteFunc(lost, func(unit, _ string) bool {
		cells := e.State.Of(unit)
		return !belongs(before.Of(unit), own) || belongs(cells, own) || !belongs(cells, others)
	})
	if len(lost) > 0 {
		e.State = e.State.Update(own, lost.As(merge.Incidental), by.Stamp)
	}
	return e
}
