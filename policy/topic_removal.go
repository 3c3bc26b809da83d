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
//	the topic goes:  so are they, but a peer that has the topic makes them again

// DeleteTime is how long after taking out a topic's grants or policies a broker may take
// to delete the topic. If that is still there by then, somebody meant them to go.
const DeleteTime = 5 * time.Second

func isWentNote(cell merge.Cell) bool { return cell.Unit == wentNote }

// awaitTopic returns the entry after a broker has deleted the znode.
func (p Place) awaitTopic(e Entry, by Author) Entry {
	e.State = e.State.Update(e.Accepted, merge.Edits{removedNote + p.Cluster: note(string(Unsure))}, by.Stamp)
	return p.keep(e, document.Doc{}, hold.Vanished)
}

// RemovedAt returns when this cluster's broker deleted the znode, if that awaits its topic, or 0.
func (p Place) RemovedAt(e Entry) int64 {
	if notes := e.State.Of(removedNote + p.Cluster); e.Hold == hold.Vanished && len(notes) > 0 {
		return notes[len(notes)-1].Stamp.Time
	}
	return 0
}

// wentElsewhere reports whether the znode is to go only because a peer's copy of its topic has.
func (p Place) wentElsewhere(e Entry) bool {
	return e.Doc != nil && !e.Apart && !e.Frozen && len(p.Living(e)) == 0 && slices.ContainsFunc(e.State.Cells, isWentNote)
}

// AwaitsTopic reports whether SettleRemoval has anything to do.
func (p Place) AwaitsTopic(e Entry) bool {
	return p.Key.Kind == TopicPolicies && (p.RemovedAt(e) > 0 || p.wentElsewhere(e))
}

// SettleRemoval takes what the broker has found of the topic, and when it was asked. Decide comes next.
func (p Place) SettleRemoval(e Entry, found map[string]int64, askedAt time.Time, by Author) Entry {
	removed, stays := p.RemovedAt(e), false
	for _, made := range found {
		stays = stays || made <= removed // a younger one is another topic
	}
	switch {
	case found == nil:
		return e
	case p.wentElsewhere(e) && len(found) > 0:
		return p.create(e, p.Key.shape().Read(e.Doc), nil, kept, by)
	case removed > 0 && !stays:
		e = p.Forget(e, by)
		e.State = e.State.Update(nil, merge.Edits{wentNote: note(p.Cluster)}, by.Stamp)
	case removed > 0 && askedAt.Sub(time.UnixMilli(removed)) >= DeleteTime:
		e = p.Forget(e, by)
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
