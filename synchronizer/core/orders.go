package core

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/hold"
	"geosync/policy/merge"
)

// SeenID names a state for an operator. Any later write of the key changes it, and no note does.
func SeenID(state merge.State) string {
	sum := sha256.New()
	if len(state.Living()) == 0 {
		fmt.Fprint(sum, state.Seen)
	}
	for _, cell := range state.Cells {
		if !policy.IsNote(cell) {
			fmt.Fprint(sum, cell.Stamp)
		}
	}
	return hex.EncodeToString(sum.Sum(nil)[:6])
}

// Action is what an operator does with a hold, or the mirror with a key.
type Action uint8

// The actions.
const (
	Reject Action = iota
	Approve
	Separate
	Rejoin // undoes Separate
	Sight
	Put
)

// Carry makes an order's write, or says why the order is refused. After an approval the rules come next.
func (o Ordered) Carry(p policy.Place, e policy.Entry, by policy.Author) (policy.Entry, error) {
	switch {
	case o.Action == Sight:
		return p.Sight(e, o.Sighting, by), nil
	case o.Action == Put:
		return p.Put(e, o.Doc, by), nil
	case o.Action == Rejoin:
		return p.Rejoin(e, by) // the peers' key goes on changing, and the join will be reviewed
	case e.Hold == "":
		return e, errNotHeld
	case o.Seen != SeenID(e.State):
		return e, errors.New("the change has moved on since it was shown")
	case o.Action == Approve:
		return p.Approve(e, o.Prefer, by)
	case o.Action == Separate:
		return p.Separate(e, by)
	default:
		return p.Reject(e, by)
	}
}

var errNotHeld = errors.New("it is not held any more")

// order is an Ordered on its way through a task.
type order struct {
	Ordered
	refusal string
	applied bool
}

func (t *term) order(e Ordered) {
	if len(t.orders) >= MaxPendingWrites {
		t.emit(Reply{Ticket: e.Ticket, Result: refusal("%d decisions are waiting already", MaxPendingWrites)})
		return
	}
	o := &order{Ordered: e}
	t.orders = append(t.orders, o)
	k := t.agenda.add(e.Key)
	k.orders = append(k.orders, o)
}

// obey carries out a task's first valid order, and says whether that approves
// the entry. It runs again if the task does.
func (t *term) obey(k *task, d *draft, e policy.Entry) (_ policy.Entry, approved bool) {
	for _, o := range k.orders {
		next, err := o.Carry(d.Place, e, t.author())
		// The approval of a revocation or a vanished key covers that write, and nothing else that may wait with it.
		liftsRules := o.Action == Approve && e.Hold != hold.Revocation && e.Hold != hold.Vanished
		if liftsRules {
			err = cmp.Or(t.brokers.Unfit(), err)
		}
		switch {
		case approved:
			o.refusal = errNotHeld.Error()
		case err != nil:
			o.refusal = err.Error()
		default:
			e = next
			approved = liftsRules
			o.refusal = ""
			d.by = cmp.Or(o.By, d.by)
		}
	}
	if approved && e.Hold == hold.Brake {
		clear(t.brakes) // the operator has seen these deletes
	}
	return e, approved
}

func (k *task) refuseOrders(reason string) {
	for _, o := range k.orders {
		if o.refusal == "" {
			o.refusal = reason
		}
	}
}

func (t *term) answerOrders() {
	t.orders = slices.DeleteFunc(t.orders, func(o *order) bool {
		// Until the broker has dropped its topics, a revocation here would pass for its work.
		_, leaving := t.grants.leftAt[o.Key.Path]
		switch {
		case !o.applied || leaving:
			return false
		case o.refusal != "":
			t.emit(Reply{Ticket: o.Ticket, Result: refusal("%s", o.refusal)})
		default:
			t.emit(Reply{Ticket: o.Ticket, Result: store.Result{Outcome: store.Committed}})
		}
		return true
	})
}
