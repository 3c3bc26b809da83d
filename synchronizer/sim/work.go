package sim

import (
	"encoding/json"
	"slices"
	"time"

	"geosync/internal/store"
	"geosync/synchronizer/sim/check"
)

const (
	tenant    = "/admin/policies/acme"
	orders    = check.Namespace
	billing   = tenant + "/billing"
	events    = "/admin/partitioned-topics/acme/orders/persistent/events"
	rateGroup = check.Group

	maxDirectWrites = 6
	maxCrowdWrites  = 6
)

// keys are few, so that writes meet. Parents come first.
var keys = []check.Key{
	{Path: tenant}, {Path: orders, Parent: tenant}, {Path: billing, Parent: tenant}, {Path: events, Parent: orders}, {Path: rateGroup},
}

func isKey(path string) bool {
	return slices.ContainsFunc(keys, func(key check.Key) bool { return key.Path == path })
}

func parentOf(path string) string {
	i := slices.IndexFunc(keys, func(key check.Key) bool { return key.Path == path })
	return keys[i].Parent
}

func (w *world) anyKey() string {
	return pick(w, tenant, orders, orders, orders, orders, billing, events, events, events, rateGroup)
}

// planWork schedules admin calls in bursts on one key, and topics that come and go.
func (w *world) planWork() {
	for range 3 + w.rand.IntN(6) {
		at := w.upTo(stormLength - time.Second)
		path := w.anyKey()
		spread := pick(w, 5*time.Millisecond, 50*time.Millisecond, time.Second)
		for range 1 + w.rand.IntN(4) {
			s := pick(w, w.sites...)
			w.after(at+w.upTo(spread), func() { s.administer(path) })
		}
	}
	for range w.rand.IntN(4 * len(w.sites)) {
		s := pick(w, w.sites...)
		path := pick(w, orders, billing, events, events)
		inUse := w.chance(80)
		w.after(w.upTo(stormLength), func() {
			// A broker loads no topic whose namespace is gone.
			s.inUse[path] = inUse && s.Doc(path) != nil && (path != events || s.Doc(orders) != nil)
			s.tracef(s.name, "a topic under %s is in use: %t", path, s.inUse[path])
		})
	}
}

// populate gives a cluster the documents that it had before geosync came.
func (s *site) populate() {
	count := pick(s.world, 1, 2, 3, 3)
	if s.keepsHouse {
		count = 2
	}
	for _, path := range []string{tenant, orders, events}[:count] {
		s.writeDirect(s.draft(path))
		s.inUse[path] = path != tenant && s.chance(40)
	}
}

func (s *site) administer(path string) {
	if s.threatens(directWrite, 15) {
		s.administerDirectly(path)
		return
	}
	ops := []store.Op{s.draft(path)}
	if s.chance(20) {
		ops = append(ops, s.draft(s.anyKey())) // brokers batch unrelated writes
	}
	pick(s.world, s.sidecars...).submit(ops)
}

// crowd has another key written while a multi is on its way, so that batches overlap.
func (s *site) crowd() {
	if s.calm || s.crowdWrites == maxCrowdWrites || !s.chance(20) {
		return
	}
	s.crowdWrites++
	s.after(0, func() { s.administer(pick(s.world, tenant, orders, billing, billing, events, rateGroup, rateGroup)) })
}

func (s *site) administerDirectly(path string) {
	if !isKey(path) {
		return // it has no znode
	}
	s.directWrites++
	if s.directWrites <= maxDirectWrites && s.writeDirect(s.draft(path)) {
		s.fire(directWrite, s.name)
		if s.monitor.NoGateway {
			s.anyDownstream(path).sync()
		}
	}
}

// draft returns a broker's next write towards a change of this key: it creates
// parents first, deletes children first, and rewrites the document that it read.
func (s *site) draft(path string) store.Op {
	node := s.data.Get(path)
	op := store.Op{Verb: store.Set, Path: path, Version: node.Stat.Version}
	var doc object
	switch parent := parentOf(path); {
	case s.Doc(path) == nil && parent != "" && s.Doc(parent) == nil:
		return s.draft(parent)
	case s.Doc(path) == nil && s.isPermanent(path) && s.now > 0:
		return s.draft(rateGroup)
	case s.Doc(path) == nil:
		op.Verb = store.Create
		doc = s.newDocument(path)
	case s.chance(22) && !s.isPermanent(path):
		return s.draftDelete(path)
	default:
		must(json.Unmarshal(node.Data, &doc))
	}
	s.edit(path, doc)
	op.Data = s.spell(doc)
	return op
}

// isPermanent reports whether a key is made once, and keeps its cluster lists.
func (w *world) isPermanent(path string) bool {
	return w.keepsHouse && (path == tenant || path == orders)
}

func (s *site) draftDelete(path string) store.Op {
	for _, child := range keys {
		if child.Parent == path && s.Doc(child.Path) != nil {
			return s.draftDelete(child.Path)
		}
	}
	return store.Op{Verb: store.Delete, Path: path, Version: store.AnyVersion}
}
