package recovery

import (
	"maps"
	"slices"

	"geosync/compaction/backup"
	"geosync/internal/ops/change"
	"geosync/policy"
	"geosync/policy/keyname"
	"geosync/policy/merge"
	"geosync/synchronizer/core"
)

// undoBypasses sets each bypassed key back to before the oldest bypass that the sources lack.
// From before one that they have, a later one that undid it would not show.
func (p *planner) undoBypasses() {
	p.znodes = maps.Clone(p.znodes)
	for path, oldestFirst := range p.bypasses {
		if base := p.startOf(keyname.At(path), oldestFirst); base != nil {
			p.znodes[path] = base
		} else {
			delete(p.znodes, path)
		}
	}
}

// startOf returns the first of a key's bases that the sources add up to. Failing that, it returns the
// oldest, but none from before the key was made if they know it as made here: it would be made twice.
func (p *planner) startOf(key policy.Key, oldestFirst []core.Bypassed) []byte {
	place := policy.Place{Key: key, Cluster: p.cluster, Scope: p.scope}
	state, _, _ := p.gather(key)
	// The lost log may have taken a grant to a peer that then revoked it. From the znode itself, the key is frozen.
	mayBeLater := func(cell merge.Cell) bool { return !p.predatesBypass(key, cell) }
	if znode := p.znodes[key.Path]; !p.Complete && slices.ContainsFunc(place.PeersRevocations(state, znode), mayBeLater) {
		return znode
	}
	i := slices.IndexFunc(oldestFirst, func(b core.Bypassed) bool {
		_, differs := change.Describe(key, b.Base, place.View(place.Freeze(policy.Entry{}, state, b.Base)))
		return len(state.Seen) > 0 && !differs
	})
	isOwn := func(life merge.Stamp) bool { return life.Cluster() == p.cluster }
	if i < 0 && slices.ContainsFunc(state.Living(), isOwn) {
		i = slices.IndexFunc(oldestFirst, func(b core.Bypassed) bool { return b.Base != nil })
	}
	return oldestFirst[max(i, 0)].Base
}

// predatesBypass reports whether a leader here had logged a cell. Unlike a rebuild, it takes in a bypass first.
func (p *planner) predatesBypass(key policy.Key, cell merge.Cell) bool {
	return slices.ContainsFunc(p.own, func(b backup.Backup) bool {
		r := b.Get(key.Path)
		return !core.IsRebuilt(p.cluster, r) && r.Entry.State.Covers(cell.Stamp)
	})
}

// withoutOldRevocations forgets those that a bypassed key has since overruled, so that no change in the bypass yields to them.
func (p *planner) withoutOldRevocations(place policy.Place, state merge.State, znode []byte) merge.State {
	if p.bypasses[place.Key.Path] == nil {
		return state
	}
	for _, revocation := range place.PeersRevocations(state, znode) {
		if len(state.Of(revocation.Unit)) == 1 && p.predatesBypass(place.Key, revocation) {
			state = state.Without(func(cell merge.Cell) bool { return cell.Unit == revocation.Unit })
		}
	}
	return state
}
