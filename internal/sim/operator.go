package sim

import (
	"time"

	"geosync/internal/core"
	"geosync/policy"
)

// planOrders has operators, in some runs, look for holds now and then.
func (w *world) planOrders() {
	for range pick(w, 0, 0, 2, 6) * len(w.sites) {
		s := pick(w, w.sites...)
		w.after(w.upTo(stormLength), s.decideHolds)
	}
}

// decideHolds approves or rejects some holds, after time enough for them to move on.
func (s *site) decideHolds() {
	for _, k := range keys {
		review, held := s.watch.Review(k.Path)
		if !held || s.chance(40) {
			continue
		}
		key, _ := policy.ParseKey(k.Path)
		order := core.Ordered{Ticket: s.newID(), Key: key, Action: pick(s.world, core.Approve, core.Reject), Seen: core.SeenID(review.State)}
		delay := pick(s.world, s.latency(), s.upTo(2*time.Second))
		if t := s.leader(); t != nil {
			t.after(delay, func() {
				s.tracef(t.id, "order %d on %s, approves: %t", order.Ticket, key.Path, order.Action == core.Approve)
				t.watch.Ordered(review, order.Action == core.Approve)
				t.replies[order.Ticket] = func(r core.Reply) { s.tracef(t.id, "order %d ends: %+v", r.Ticket, r.Result) }
				t.step(order)
			})
		}
	}
}
