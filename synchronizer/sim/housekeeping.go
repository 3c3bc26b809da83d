package sim

import (
	"encoding/json"
	"fmt"
	"time"

	"geosync/internal/store"
	"geosync/synchronizer/sim/check"
)

// topic is a cluster's copy of check.Topic.
type topic struct {
	made int64 // in Unix milliseconds, or 0 while there is none
	// went says that there has been one.
	went bool
	// busy: a broker or an operator is at work on it.
	busy bool
	// revoking counts the revocations that are not acknowledged. No delete races those.
	revoking int
	// revoked says that one has been made.
	revoked bool
}

// HasTopic implements check.Site.
func (s *site) HasTopic() bool { return s.topic.made != 0 }

// planHousekeeping has one topic come, get and lose grants, and be deleted as inactive, on each cluster by itself.
func (w *world) planHousekeeping() {
	revokes := w.chance(50)
	for _, s := range w.sites {
		if s == w.sites[0] || w.chance(70) {
			s.makeTopic()
		}
		for range w.rand.IntN(5) {
			step := pick(w, s.makeTopic, s.grant, s.grant, s.collect, s.collect)
			if revokes && w.chance(30) {
				step = s.revoke
			}
			w.after(time.Second+w.upTo(stormLength-time.Second), step)
		}
	}
}

// makeTopic makes none again under skewed clocks, by which a new leader cannot tell it from the old.
func (s *site) makeTopic() {
	if !s.HasTopic() && s.collecting == 0 && (!s.topic.went || !s.enabled[clockSkew]) {
		s.tracef(s.name, "makes the topic")
		s.topic.made = epoch.Add(s.now).UnixMilli()
	}
}

func (s *site) grant() {
	s.editGrants(func(roles object) { roles[pick(s.world, "app", "ops")] = []any{pick(s.world, "consume", "produce")} })
}

func (s *site) revoke() {
	w := s.editGrants(func(roles object) { delete(roles, pick(s.world, "app", "app", "ops")) })
	if w == nil {
		return
	}
	s.topic.revoked = true
	s.topic.revoking++
	w.then = func(outcome store.Outcome) {
		if outcome != store.Committed {
			return
		}
		s.topic.revoking--
		if s.chance(50) {
			s.after(s.upTo(3*time.Second), s.collect)
		}
	}
}

// collect does as a broker does: it takes out the grants, and once that is acknowledged, deletes its copy.
func (s *site) collect() {
	if !s.HasTopic() || s.topic.revoking > 0 || s.topic.busy || s.Doc(orders) == nil {
		return
	}
	// A delete that fails once it has taken out a grant passes for a revocation, so only one that takes out none may.
	mayFail := s.topic.revoked
	if mayFail && s.monitor.ShowsTopicGrants() {
		return
	}
	drop := func() {
		s.tracef(s.name, "deletes the topic")
		s.topic = topic{went: true}
		s.monitor.Collected()
	}
	w := s.editGrants(func(roles object) { clear(roles) })
	if w == nil {
		drop()
		return
	}
	s.monitor.Collects(w.request)
	s.topic.busy = true
	made := s.topic.made
	finish := func() {
		if s.topic.made == made {
			drop()
		}
	}
	s.collecting++
	w.then = func(outcome store.Outcome) {
		s.collecting--
		if outcome == store.Committed || !mayFail {
			s.after(s.latency(), finish)
		}
	}
	if !mayFail {
		s.after(time.Second, finish) // a broker that gets no answer tries again
	}
}

// editGrants submits the edit, if there is a topic and the edit changes anything.
func (s *site) editGrants(edit func(roles object)) *write {
	node := s.data.Get(orders)
	var doc object
	if !s.HasTopic() || s.topic.busy || json.Unmarshal(node.Data, &doc) != nil {
		return nil
	}
	topics := within(within(doc, "auth_policies"), "destination_auth")
	before := fmt.Sprint(topics)
	roles := within(topics, check.Topic)
	edit(roles)
	if len(roles) == 0 {
		delete(topics, check.Topic)
	}
	if fmt.Sprint(topics) == before {
		return nil
	}
	return pick(s.world, s.sidecars...).submit([]store.Op{{Verb: store.Set, Path: orders, Data: s.spell(doc), Version: node.Stat.Version}})
}
