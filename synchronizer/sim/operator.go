package sim

import (
	"encoding/json"
	"slices"
	"time"

	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/hold"
	"geosync/synchronizer/core"
	"geosync/synchronizer/sim/check"
)

// planOperators has operators, in some runs, look for holds now and then.
func (w *world) planOperators() {
	for range pick(w, 0, 0, 2, 6) * len(w.sites) {
		s := pick(w, w.sites...)
		w.after(w.upTo(stormLength), s.decideHolds)
	}
}

var actions = map[check.Action]core.Action{
	check.Reject: core.Reject, check.Approve: core.Approve, check.Separate: core.Separate, check.Rejoin: core.Rejoin,
}

// decideHolds answers some holds, and undoes some separations, after time enough for them to move on.
func (s *site) decideHolds() {
	for _, k := range keys {
		review, held := s.monitor.Review(k.Path)
		action := pick(s.world, check.Approve, check.Reject)
		switch {
		case review.Hold == hold.Delete && k.Parent == tenant && s.chance(50):
			s.revokeRole(k.Path)
			continue
		case s.chance(40):
			continue
		case review.Apart && s.chance(30):
			action = check.Rejoin
		case !held:
			continue
		case review.Frozen && review.Doc == nil && s.isPermanent(k.Path): // a rejection would delete it
			action = check.Approve
		case slices.Contains([]string{hold.Join, hold.JoinElsewhere, hold.Union}, review.Hold) && s.chance(40):
			action = check.Separate
		}
		s.order(k.Path, review, action)
	}
}

// revokeRole takes access away from a namespace while its delete is held.
func (s *site) revokeRole(path string) {
	node := s.data.Get(path)
	var doc object
	if json.Unmarshal(node.Data, &doc) != nil {
		return // it has gone since
	}
	delete(within(within(doc, "auth_policies"), "namespace_auth"), "app")
	pick(s.world, s.sidecars...).submit([]store.Op{{Verb: store.Set, Path: path, Data: s.spell(doc), Version: node.Stat.Version}})
}

func (s *site) order(path string, review check.Review, action check.Action) {
	key, _ := policy.ParseKey(path)
	order := core.Ordered{Ticket: s.newID(), Key: key, Action: actions[action], Seen: core.SeenID(review.State)}
	delay := pick(s.world, s.latency(), s.upTo(2*time.Second))
	if t := s.leader(); t != nil {
		t.after(delay, func() {
			s.tracef(t.id, "order %d on %s, action %d", order.Ticket, path, action)
			t.monitor.Ordered(review, action)
			t.replies[order.Ticket] = func(r core.Reply) { s.tracef(t.id, "order %d ends: %+v", r.Ticket, r.Result) }
			t.step(order)
		})
	}
}
