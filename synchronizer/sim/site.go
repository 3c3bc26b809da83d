package sim

import (
	"bytes"
	"slices"
	"time"

	"geosync/internal/store"
	"geosync/policy"
	"geosync/synchronizer/concern"
	"geosync/synchronizer/core"
	"geosync/synchronizer/memory"
	"geosync/synchronizer/sim/check"
)

// site is one cluster: its log, its store, its brokers and its sidecars.
type site struct {
	*world
	name          string
	monitor       *check.Cluster
	log           memory.Log
	isLogLost     bool // until it is rebuilt
	store         *memory.Store
	data          data
	restoreBackup func()
	sources       []*site
	config        core.Options
	rules         concern.Rules
	sidecars      []*sidecar
	terms         []*term  // that stand in the election
	wakers        []func() // of the readers at the head of the log
	// inUse holds the keys that have a topic in use right under them.
	inUse   map[string]bool
	release policy.Release
	topic   topic
	copy    check.Copy
	pin     []byte // the policy that keeps that from being collected, or nil
	// bypassed has what became of each key in the bypasses that last wrote it. A backup shares its slices.
	bypassed map[string][]check.Bypassed
	// collecting counts the deletes whose write is unanswered. A broker loads no new topic of that name meanwhile.
	collecting int

	sluggish        time.Duration // the most that a multi may be late, or 0
	brokerDownUntil time.Duration
	cutUntil        map[*site]time.Duration // from each source
}

func (s *site) wakeReaders() {
	wakers := s.wakers
	s.wakers = nil
	for _, wake := range wakers {
		wake()
	}
}

func (s *site) brokerUp() bool { return s.now >= s.brokerDownUntil }

// reaches reports whether this cluster's sidecars can read a log.
func (s *site) reaches(source *site) bool { return source.brokerUp() && s.now >= s.cutUntil[source] }

// leader returns the term that holds the lease, or nil.
func (s *site) leader() *term {
	if len(s.terms) == 0 {
		return nil
	}
	return s.terms[0]
}

func (s *site) leaderless() bool { return s.leader() == nil || !s.leader().served }

// Doc implements check.Site.
func (s *site) Doc(path string) []byte {
	if data := s.data.Get(path).Data; len(data) > 0 {
		return data
	}
	return nil
}

// Direct implements check.Site.
func (s *site) Direct(path string) bool { return s.data.Direct(path) }

// Moment implements check.Site.
func (s *site) Moment(path string) (applied uint64, stat store.Stat) {
	checkpoint, _ := core.DecodeCheckpoint(s.data.Checkpoint())
	return checkpoint.Applied, s.data.Get(path).Stat
}

// changed is what follows a change of a znode: brokers drop the topics of a
// deleted key, and the sidecars' watches fire.
func (s *site) changed(op store.Op) {
	s.stir(0)
	if op.Verb == store.Delete {
		delete(s.inUse, op.Path)
	}
	key, _ := policy.ParseKey(op.Path)
	for _, p := range s.sidecars {
		if s.strikes(watchGap, 5) {
			p.report(s.upTo(time.Second), core.WatchResumed{})
		} else {
			p.report(s.latency(), core.Touched{Key: key})
		}
	}
}

// writeDirect makes an admin call that goes past the gateway.
func (s *site) writeDirect(op store.Op) bool {
	before := s.Doc(op.Path)
	if s.data.Write(op) != nil {
		return false
	}
	s.tracef(s.name, "direct write of %s: %s", op.Path, op.Data)
	s.wroteDirectly(op)
	return !bytes.Equal(before, op.Data)
}

func (s *site) wroteDirectly(op store.Op) {
	if op.Verb == store.Delete {
		s.noteBypassedDelete(op.Path)
	}
	s.monitor.WroteDirectly(op.Path)
	s.changed(op)
}

func (w *world) named(name string) *site {
	return w.sites[slices.IndexFunc(w.sites, func(s *site) bool { return s.name == name })]
}
