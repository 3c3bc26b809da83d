package policy

import (
	"errors"
	"fmt"
	"slices"

	"geosync/policy/hold"
	"geosync/policy/merge"
)

// Approve makes the write that approving a hold calls for, if any. Decide, with
// Facts.Approved, comes next. Prefer, if set, names the cluster whose values win a first join.
func (p Place) Approve(e Entry, prefer string, by Author) (Entry, error) {
	switch {
	case !hold.Approvable(e.Hold):
		return e, fmt.Errorf("no approval ends this hold (%s)", e.Hold)
	case prefer != "":
		return p.prefer(e, prefer, by)
	case e.Hold == hold.Vanished:
		return p.Forget(e, by), nil
	case e.Hold == hold.Revocation:
		e.State = p.Key.update(e.State, e.Accepted, p.unsureGrants(e).As(merge.Plain), by)
	}
	return e, nil
}

// prefer makes the values of the lives that one cluster created win over those
// of other lives. Settings that only the others have stay, and so do the merged
// cluster lists and partition count, since less of those destroys topics.
func (p Place) prefer(e Entry, cluster string, by Author) (Entry, error) {
	living := p.Living(e)
	theirs := madeBy(living, cluster)
	if len(theirs) == 0 || len(theirs) == len(living) {
		return e, fmt.Errorf("%q was not created both on %s and elsewhere", p.Key.Path, cluster)
	}
	merged, preferred := p.view(e.State, living), p.view(e.State, theirs)
	changes := merge.Units{}
	for unit, value := range preferred {
		if p.Key.Safety(unit, merged[unit]) == 0 {
			changes[unit] = value // even an equal one, since the other may be edited yet
		}
	}
	e.State = p.Key.update(e.State, theirs, p.Key.edits(changes, merged, preferred), by) // so that none crosses a held join
	return e, nil
}

// Reject ends a hold by making the shown document the view. Against a delete
// or an unaccepted life it is a create, so that peers with topics hold it in
// turn. Only an operator may ask for it, or two clusters would never go quiet.
func (p Place) Reject(e Entry, by Author) (Entry, error) {
	living := p.Living(e)
	switch {
	case hold.Clearing(e.Hold):
		return e, fmt.Errorf("the topics of %q are being deleted already", p.Key.Path)
	case p.Doomed:
		return e, fmt.Errorf("%q cannot be kept, since what it belongs to is being deleted", p.Key.Path)
	case e.Hold == hold.Upload:
		return e, fmt.Errorf("%q is being uploaded already", p.Key.Path)
	case e.Hold == hold.Schema:
		return e, errors.New("no broker takes a single version back; approve it, or delete the topic's schemas where it was uploaded")
	case e.Hold == hold.Vanished:
		e.Hold = hold.Undecided
		return e, nil
	case e.Doc == nil && e.Frozen:
		// The lost log may have held its delete, and the operator says that it did.
		return Entry{State: e.State.Delete(living, by.Stamp), WasShown: e.WasShown}, nil
	case e.Doc == nil:
		return e, fmt.Errorf("%q does not exist here, so there is no document to keep", p.Key.Path)
	case e.Hold == hold.Parent && p.Family.Closed:
		return e, fmt.Errorf("%q waits for the first join above it; answer that one", p.Key.Path)
	}
	doc := p.Key.shape().Read(p.unmarked(e, e.Doc))
	if len(living) == 0 || p.Joins(e) {
		return p.create(e, doc, living, keptEdits, by), nil
	}
	target := p.target(e, living, doc)
	edits := p.Key.edits(target.Units.Diff(doc.Units), target.Units, doc.Units)
	if e.Hold == hold.Revocation {
		e.State = e.State.Without(isUnsure)
		clear(edits) // a grant that only a note has hidden here must not become a revocation
	}
	edits[templateUnit] = merge.Edit{Value: p.cells(doc)[templateUnit]}
	e.State = p.Key.update(e.State, living, edits, by)
	return p.keep(e, doc, hold.Undecided), nil
}

// keptEdits go with the create of a life that keeps a document.
var keptEdits = merge.Edits{keptNote: note("1")}

func madeBy(lives merge.Lives, clusters ...string) merge.Lives {
	if len(clusters) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(lives), func(life merge.Stamp) bool { return !slices.Contains(clusters, life.Cluster()) })
}
