package policy

import (
	"slices"
	"time"

	"geosync/policy/document"
	"geosync/policy/hold"
	"geosync/policy/merge"
)

// A broker deletes a topic's global policies whenever it deletes its copy of the topic, just
// as it does when an operator asks. So that delete waits, as vanished, for what becomes of the topic:
//
//	the topic stays: the policies are deleted everywhere
//	the topic goes:  each peer looks for its own copy. If one has it, the policies stay and come
//	                 back here. Once all have said that they lack it, they are deleted.
//
// A cluster that was not asked, since no link leads from it, makes them again for its copy.

// DeleteTime is how long after taking out a topic's grants or policies a broker may take
// to delete the topic. If that is still there by then, somebody meant them to go.
const DeleteTime = 5 * time.Second

// needed is the stage of a removal once a peer has said that it has the topic.
const needed Stage = "needed"

// Copy is what this cluster's broker has found of a topic, and when it was asked.
type Copy struct {
	Found   map[string]int64 // as in an Answer
	AskedAt time.Time
}

func isWentNote(cell merge.Cell) bool { return cell.Unit == wentNote }

// awaitTopic returns the entry after a broker has deleted the znode.
func (p Place) awaitTopic(e Entry, by Author) Entry {
	return p.keep(p.noteRemoval(e, Unsure, by), document.Doc{}, hold.Vanished)
}

func (p Place) noteRemoval(e Entry, stage Stage, by Author) Entry {
	e.State = e.State.Update(e.Accepted, merge.Edits{removedNote + p.Cluster: note(string(stage))}, by.Stamp)
	return e
}

// removal returns this cluster's note, which is zero if it has none.
func (p Place) removal(e Entry) (own merge.Cell) {
	for _, cell := range e.State.Of(removedNote + p.Cluster) {
		own = cell
	}
	return own
}

// IsRemoved reports whether this cluster's broker has deleted the znode, and that is not settled yet.
func (p Place) IsRemoved(e Entry) bool { return e.Hold == hold.Vanished && p.removal(e).Value != "" }

// unanswered returns the peers' notes that their copies went, since this cluster last said that it has none.
func (p Place) unanswered(e Entry) []merge.Cell {
	return slices.DeleteFunc(slices.Clone(e.State.Under(removedNote)), func(cell merge.Cell) bool {
		return Stage(cell.Value) != Deleted || !cell.BelongsTo(e.Accepted) || lacksCopy(e, p.Cluster, cell)
	})
}

// lacksCopy reports whether a cluster has said that it has no copy, in answer to a note or by one of its own.
func lacksCopy(e Entry, cluster string, asked merge.Cell) bool {
	answers := func(cell merge.Cell) bool { return cell.Stamp.Time > asked.Stamp.Time }
	went := func(cell merge.Cell) bool { return Stage(cell.Value) == Deleted }
	return slices.ContainsFunc(e.State.Of(absentNote+cluster), answers) || slices.ContainsFunc(e.State.Of(removedNote+cluster), went)
}

// wentElsewhere reports whether the znode is to go only because the peers' copies of its topic have.
func (p Place) wentElsewhere(e Entry) bool {
	return e.Doc != nil && !e.Apart && !e.Frozen && len(p.Living(e)) == 0 && slices.ContainsFunc(e.State.Cells, isWentNote)
}

// AwaitsTopic reports whether SettleRemoval needs a Copy.
func (p Place) AwaitsTopic(e Entry) bool {
	if p.Key.Kind != TopicPolicies || e.Apart {
		return false
	}
	if p.IsRemoved(e) {
		return Stage(p.removal(e).Value) == Unsure
	}
	return p.wentElsewhere(e) || len(p.unanswered(e)) > 0
}

// SettleRemoval takes a broker's delete of a topic's policies as far as this cluster can. Decide comes next.
func (p Place) SettleRemoval(e Entry, own Copy, peers []string, by Author) Entry {
	switch {
	case e.Apart:
		return e
	case p.IsRemoved(e):
		return p.settleOwn(e, own, peers, by)
	case p.wentElsewhere(e) && len(own.Found) > 0:
		return p.create(e, p.Key.shape().Read(e.Doc), nil, merge.Edits{revivedNote: note("1")}, by)
	}
	e = p.dropRemoval(e, by)
	e = p.answer(e, own, by)
	return p.giveWay(e, by)
}

// dropRemoval is for a znode that is back.
func (p Place) dropRemoval(e Entry, by Author) Entry {
	if p.removal(e).Value != "" {
		e.State = e.State.Without(func(cell merge.Cell) bool { return cell.Unit == removedNote+p.Cluster }).Update(nil, nil, by.Stamp)
	}
	return e
}

func (p Place) settleOwn(e Entry, own Copy, peers []string, by Author) Entry {
	removal := p.removal(e)
	if Stage(removal.Value) == Unsure {
		stays := false
		for _, made := range own.Found {
			stays = stays || made <= removal.Stamp.Time // a younger one is another topic
		}
		if stays && own.AskedAt.Sub(time.UnixMilli(removal.Stamp.Time)) >= DeleteTime {
			return p.Forget(e, by)
		}
		if stays || own.Found == nil {
			return e
		}
		e = p.noteRemoval(e, Deleted, by)
		removal = p.removal(e)
	}
	if Stage(removal.Value) == needed {
		e.Hold = hold.Undecided
		return p.SettleRemoval(e, Copy{}, peers, by)
	}
	lists := p.inForce(nil).Lists
	mayHaveCopy := func(peer string) bool { return lists.Names(peer) && !lacksCopy(e, peer, removal) }
	if slices.ContainsFunc(minus(peers, p.apartClusters(e)), mayHaveCopy) {
		return e
	}
	e = p.Forget(e, by)
	e.State = e.State.Update(nil, merge.Edits{wentNote: note(p.Cluster)}, by.Stamp)
	return e
}

// answer tells the peers whose copies went whether this cluster has one. It may, if its broker does not say.
func (p Place) answer(e Entry, own Copy, by Author) Entry {
	edits := merge.Edits{}
	for _, asked := range p.unanswered(e) {
		if own.Found != nil && len(own.Found) == 0 {
			edits[absentNote+p.Cluster] = note("1")
		} else {
			edits[asked.Unit] = note(string(needed))
		}
	}
	if len(edits) > 0 {
		e.State = e.State.Update(e.Accepted, edits, by.Stamp)
	}
	return e
}

// giveWay ends a revived life once somebody has set the policies anew.
func (p Place) giveWay(e Entry, by Author) Entry {
	var revived merge.Lives
	for _, cell := range e.State.Of(revivedNote) {
		revived = append(revived, cell.Stamp)
	}
	if len(revived) > 0 && len(p.Living(e)) > len(revived) {
		e.State = e.State.Delete(revived, by.Stamp)
	}
	return e
}

// chooseRemoval decides a topic's policies that are to go.
func (d *decision) chooseRemoval() (document.Doc, string) {
	if d.wentElsewhere(d.entry) && !d.facts.Approved {
		d.asked.Copy = true
		if d.facts.Found == nil || len(d.facts.Found) > 0 {
			return d.shown, hold.Delete
		}
		return document.Doc{}, hold.Delete
	}
	if _, why := d.topicRisks(document.Doc{}); why != "" {
		return d.shown, why
	}
	return document.Doc{}, hold.Delete
}
