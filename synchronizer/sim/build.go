package sim

import (
	"time"

	"geosync/synchronizer/memory"
	"geosync/synchronizer/sim/check"
)

// build makes the clusters, and starts their sidecars.
func (w *world) build() {
	count := pick(w, 2, 2, 2, 3, 3, 3, 4, 5)
	if w.racing {
		count = 3
	}
	for _, name := range []string{"a", "b", "c", "d", "e"}[:count] {
		s := w.newSite(name)
		w.checker.Add(s.monitor)
		s.chooseLinks()
		w.sites = append(w.sites, s)
	}
	for i, s := range w.sites {
		w.tracef(s.name, "runs %v on %T, trusts deletes: %t", s.release, s.data, s.monitor.TrustDeletes)
		s.chooseRules()
		s.chooseConcerns()
		if i == 0 || !w.keepsHouse && w.chance(30) {
			s.populate()
		}
		s.restoreBackup = s.backUp()
		s.sidecars = make([]*sidecar, pick(w, 1, 2, 2, 3))
		for replica := range s.sidecars {
			s.start(replica)
		}
	}
}

func (w *world) newSite(name string) *site {
	s := &site{
		world: w, name: name, store: memory.NewStore(),
		inUse: map[string]bool{}, bypassed: map[string][]check.Bypassed{}, cutUntil: map[*site]time.Duration{},
	}
	s.monitor = &check.Cluster{Name: name, Site: s, TrustDeletes: w.chance(25)}
	s.data = zooKeeper{s.store}
	if w.bug.isOfOxia() || w.bug == 0 && w.chance(30) {
		s.data = newOxia(s)
	}
	s.chooseRelease()
	s.monitor.NoGateway = s.monitor.TrustDeletes // such a cluster has no other way to delete
	if w.racing || w.chance(30) {
		s.sluggish = 400 * time.Millisecond
	}
	return s
}

// chooseLinks links a new cluster to at least one before it, and now and then one way only.
func (s *site) chooseLinks() {
	anchor := s.rand.IntN(max(len(s.sites), 1))
	for i, other := range s.sites {
		if i != anchor && !s.racing && !s.chance(30) {
			continue
		}
		direction := s.rand.IntN(8)
		if direction != 0 {
			s.readFrom(other)
		}
		if direction != 1 {
			other.readFrom(s)
		}
	}
}
