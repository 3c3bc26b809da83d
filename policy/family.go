package policy

import (
	"fmt"
	"slices"
	"strings"

	"geosync/policy/hold"
	"geosync/policy/merge"
)

// Family is what the keys above one decide for it.
type Family struct {
	// Apart lists the clusters on which one of them is another thing of the same name.
	Apart []string
	// Closed says that the first join of one of them is held here. Then only the
	// clusters on this Side of it can add keys.
	Closed bool
	Side   []string
}

func (f Family) admits(life merge.Stamp) bool {
	return !f.Closed || slices.Contains(f.Side, life.Cluster())
}

// Equal reports whether keys are decided alike under both.
func (f Family) Equal(other Family) bool {
	return slices.Equal(f.Apart, other.Apart) && f.Closed == other.Closed && slices.Equal(f.Side, other.Side)
}

// Locate returns a key's place, given the entries of the keys above it.
func Locate(key Key, cluster string, scope Scope, entry func(path string) Entry) Place {
	p := Place{Cluster: cluster, Scope: scope}
	for _, path := range key.Ancestors() {
		p.Key, _ = ParseKey(path, Optional()...)
		above := entry(path)
		p.Family = p.Below(above)
		p.Doomed = p.Doomed || hold.Clearing(above.Hold)
		if key.Kind.IsTopicPolicies() {
			p.Namespace = above.Doc
		}
	}
	p.Key = key
	return p
}

// Below returns the family of the keys under this one.
func (p Place) Below(e Entry) Family {
	below := p.Family
	below.Apart = p.apartClusters(e)
	if at, listed := slices.BinarySearch(below.Apart, p.Cluster); e.Apart && !listed {
		below.Apart = slices.Insert(below.Apart, at, p.Cluster) // until this key has followed a rejoin above it
	}
	waiting := p.Living(e).Without(e.Accepted)
	if e.Doc == nil || e.Apart || len(waiting) == 0 || !p.Key.IsJoinable() {
		return below
	}
	side := []string{p.Cluster}
	for _, cell := range e.State.Cells {
		writer := cell.Stamp.Cluster()
		shares := cell.BelongsTo(e.Accepted) && !cell.BelongsTo(waiting) && len(madeBy(waiting, writer)) == 0
		if shares && !slices.Contains(side, writer) && p.Family.admits(cell.Stamp) {
			side = append(side, writer)
		}
	}
	slices.Sort(side)
	below.Closed, below.Side = true, side
	return below
}

// ApartClusters lists the clusters that have said of this very key that theirs is another thing.
func (e Entry) ApartClusters() (clusters []string) {
	for _, cell := range e.State.Under(apartNote) {
		clusters = append(clusters, strings.TrimPrefix(cell.Unit, apartNote))
	}
	return slices.Compact(clusters)
}

func (p Place) apartClusters(e Entry) []string {
	clusters := slices.Concat(p.Family.Apart, e.ApartClusters())
	slices.Sort(clusters)
	return slices.Compact(clusters)
}

// Living returns the lives that concern this cluster. Those of a cluster that keeps
// apart do not, unless they are all that this one has been showing: so a
// separation deletes nothing anywhere.
func (p Place) Living(e Entry) merge.Lives {
	living := e.State.Living()
	foreign := madeBy(living, p.apartClusters(e)...)
	if len(foreign) > 0 && p.showsOnlyApart(e) {
		foreign = foreign.Without(e.Accepted)
	}
	return living.Without(foreign)
}

// joined returns what is left of lives once they are shown together. One that is
// kept apart gives way to the others, and never merges with them.
func (p Place) joined(e Entry, lives merge.Lives) merge.Lives {
	if shared := lives.Without(madeBy(lives, p.apartClusters(e)...)); len(shared) > 0 {
		return shared
	}
	return lives
}

// showsOnlyApart reports whether the znode is a copy of what another cluster has since kept apart.
func (p Place) showsOnlyApart(e Entry) bool {
	shown := e.Accepted.Intersect(e.State.Living())
	return len(shown) > 0 && len(madeBy(shown, p.apartClusters(e)...)) == len(shown)
}

// The values of an apartNote.
const (
	byOperator = "operator"
	byParent   = "parent"
)

// SeparatedOn lists the clusters on which an operator has separated this very key.
func (e Entry) SeparatedOn() (clusters []string) {
	for _, cell := range e.State.Under(apartNote) {
		if cell.Value == byOperator {
			clusters = append(clusters, strings.TrimPrefix(cell.Unit, apartNote))
		}
	}
	return slices.Compact(clusters)
}

func (p Place) isSeparated(e Entry) bool { return slices.Contains(e.SeparatedOn(), p.Cluster) }

// Separable reports whether a hold is a first join that Separate can answer.
func (p Place) Separable(e Entry) bool {
	joins := e.Hold == hold.Union || e.Hold != hold.Parent && !hold.Clearing(e.Hold) && p.Joins(e)
	shown := e.Accepted.Intersect(e.State.Living())
	// Separating a copy would cut it off from its maker, and end no other cluster's hold.
	isCopy := len(shown) > 0 && len(madeBy(shown, p.Cluster)) == 0 && !p.showsOnlyApart(e)
	return joins && !isCopy && e.Doc != nil && !e.Apart && p.Key.IsJoinable()
}

// Separate makes this cluster's key, and all under it, its own for good.
func (p Place) Separate(e Entry, by Author) (Entry, error) {
	if !p.Separable(e) {
		return e, fmt.Errorf("only a first join of a tenant or a namespace that %s made can be separated, and this is held for %s", p.Cluster, e.Hold)
	}
	return p.Align(p.noteApart(e, byOperator, by), by), nil
}

// Rejoin undoes Separate. The key then meets its namesake as in a first join.
func (p Place) Rejoin(e Entry, by Author) (Entry, error) {
	if !p.isSeparated(e) {
		return e, fmt.Errorf("it was not separated on %s", p.Cluster)
	}
	if slices.Contains(p.Family.Apart, p.Cluster) {
		return p.noteApart(e, byParent, by), nil
	}
	return p.Align(p.unnoteApart(e, by), by), nil
}

// noteApart writes for no life, so that no delete ends the note.
func (p Place) noteApart(e Entry, why string, by Author) Entry {
	e.State = e.State.Update(nil, merge.Edits{apartNote + p.Cluster: note(why)}, by.Stamp)
	return e
}

func (p Place) unnoteApart(e Entry, by Author) Entry {
	own := func(cell merge.Cell) bool { return cell.Unit == apartNote+p.Cluster }
	if len(e.State.Of(apartNote+p.Cluster)) > 0 {
		e.State = e.State.Without(own).Update(nil, nil, by.Stamp)
	}
	return e
}

// Align returns the entry as apart or as shared, whichever it is to be now.
func (p Place) Align(e Entry, by Author) Entry {
	separated := p.isSeparated(e)
	apart := separated || slices.Contains(p.Family.Apart, p.Cluster)
	if apart == e.Apart {
		return e
	}
	own := madeBy(e.State.Living(), p.Cluster)
	if apart {
		if len(own) > 0 && !separated {
			e = p.noteApart(e, byParent, by)
		}
		return Entry{State: e.State, Doc: p.ownDoc(e), WasShown: e.WasShown, Apart: true, Has: e.Has, Made: e.Made}
	}
	e = p.unnoteApart(e, by)
	e.Apart, e.Hold = false, hold.Undecided
	if e.Doc != nil {
		return p.create(e, p.Key.shape().Read(e.Doc), own, keptEdits, by)
	}
	if len(own) > 0 {
		e.State = e.State.Delete(own, by.Stamp)
	}
	return e
}
