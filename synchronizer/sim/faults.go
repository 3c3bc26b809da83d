package sim

import (
	"maps"
	"time"

	"geosync/synchronizer/core"
)

// fault is something that geosync has to survive.
type fault int

const (
	crash fault = iota
	pause
	deposedWhilePaused
	sessionExpiry
	lostAppendReply
	lostApplyReply
	lostForwardReply
	tornAppend
	repeat
	logCompaction
	partition
	brokerOutage
	unansweredQuestion
	watchGap
	clockSkew
	restoredStore
	oldBroker
	directWrite
	slowLink
	slowStore
	lateWrite
	bypass
	lostLog
	faultKinds
)

func (f fault) String() string {
	return [faultKinds]string{
		"crash", "pause", "paused leader that wakes deposed", "session expiry", "append that lands but fails",
		"multi that lands but fails", "lost reply to a standby", "append that lands in part", "repeat in the log",
		"compaction", "partition", "broker outage", "unanswered question", "gap in the watch", "clock skew",
		"restored store", "old broker that drops a field", "direct write", "slow link", "slow multi", "write to a shard that lands late",
		"bypass", "lost log",
	}[f]
}

// chooseFaults leaves some kinds out of each run, since one fault can hide another.
func (w *world) chooseFaults() {
	share := pick(w, 30.0, 60, 90)
	for f := range w.enabled {
		w.enabled[f] = w.chance(share)
	}
	// A store that goes back past a rebuild needs another.
	w.enabled[lostLog] = w.enabled[lostLog] && !w.enabled[restoredStore]
	w.racing = w.chance(10)
	if w.racing {
		w.enabled = [faultKinds]bool{slowLink: true, slowStore: true}
	}
	w.hasFilters = w.chance(25)
	w.keepsHouse = w.chance(20)
	w.commonEdit = pick(w, ttlEdit, grantEdit, grantEdit, grantEdit, newFieldEdit, offloadEdit, groupEdit, listEdit, listEdit, listEdit)
	w.mirrors = w.keepsHouse && w.chance(60)
}

// threatens decides to try a fault. It counts only if the caller fires it.
func (w *world) threatens(f fault, percent float64) bool {
	return w.enabled[f] && !w.calm && w.chance(percent)
}

func (w *world) fire(f fault, where string) {
	w.fired[f]++
	w.tracef(where, "fault: %v", f)
}

// strikes is for a fault that cannot miss.
func (s *site) strikes(f fault, percent float64) bool {
	hit := s.threatens(f, percent)
	if hit {
		s.fire(f, s.name)
	}
	return hit
}

// delay is how much longer than usual something takes, up to a limit.
func (s *site) delay(f fault, limit time.Duration) time.Duration {
	if limit == 0 || !s.strikes(f, 50) {
		return 0
	}
	return s.upTo(limit)
}

// interrupt may stop a process before an effect, most often before one that writes.
func (p *sidecar) interrupt(effect core.Effect) {
	percent := 0.2
	switch effect.(type) {
	case core.Acquire:
		percent = 5
	case core.Append, core.Apply:
		percent = 1.2
	}
	switch {
	case p.strikes(crash, percent):
		p.crash()
	case p.strikes(pause, percent):
		p.pause()
	}
}

// planFaults schedules the faults that wait for no step of a sidecar.
func (w *world) planFaults() {
	for _, f := range []fault{crash, pause, sessionExpiry, logCompaction, partition, partition, brokerOutage, restoredStore, bypass, lostLog} {
		for range w.rand.IntN(3) {
			s := pick(w, w.sites...)
			if w.enabled[f] {
				w.after(w.upTo(stormLength), func() { s.suffer(f) })
			}
		}
	}
}

func (s *site) suffer(f fault) {
	p := pick(s.world, s.sidecars...)
	switch {
	case f == crash && !p.ended:
		p.crash()
	case f == pause && !p.ended:
		p.pause()
	case f == sessionExpiry && s.leader() != nil:
		s.leader().withdraw()
	case f == partition && len(s.sources) > 0:
		source := pick(s.world, s.sources...)
		until := s.now + s.upTo(stormLength)
		s.cutUntil[source] = until
		if s.chance(70) {
			source.cutUntil[s] = until
		}
	case f == brokerOutage:
		s.brokerDownUntil = s.now + s.upTo(2*time.Second)
	case f == bypass && !s.keepsHouse:
		s.bypassLog()
	case f == lostLog && !s.isLogLost && s.data.Checkpoint() != nil:
		s.loseLog()
	case f == logCompaction:
		s.compact()
		return
	case f == restoredStore:
		if s.chance(80) {
			s.restoreBackup = s.backUp()
		}
		s.after(s.upTo(stormLength-s.now), s.restore)
		return
	default:
		return
	}
	s.fire(f, s.name)
}

func (s *site) compact() {
	if s.log.Compact() == 0 {
		return
	}
	s.fire(logCompaction, s.name)
	if t := s.leader(); t != nil && s.fired[logCompaction]%4 == 0 {
		t.after(0, t.mend)
	}
}

// mend has every record but the last appended again, as after a faulty compaction. None is really dropped.
func (t *term) mend() {
	fold := t.core.Snapshot()
	e := core.Lacking{Ticket: t.newID(), Log: fold.Head().Log, Head: fold.Head().Seq}
	e.Paths = fold.Paths(func(seq uint64, _ bool) bool { return seq < e.Head })
	t.replies[e.Ticket] = func(core.Reply) {}
	t.step(e)
}

// backUp returns what restores the present state.
func (s *site) backUp() func() {
	restore := s.data.backUp()
	bypassed := maps.Clone(s.bypassed)
	return func() {
		restore()
		s.bypassed = maps.Clone(bypassed)
	}
}

func (s *site) restore() {
	s.fire(restoredStore, s.name)
	checkpoint := s.data.Checkpoint()
	s.restoreBackup()
	s.monitor.Restored()
	if s.bug == restoreKeepsCheckpoint && checkpoint != nil {
		lease := s.store.Stand(nil)
		_, _ = lease.Apply(nil, checkpoint)
		lease.Resign()
	}
	s.deposeAll()
}

// heal ends the storm.
func (w *world) heal() {
	w.tracef("", "the storm is over")
	w.calm = true
	w.stir(0)
	for _, s := range w.sites {
		s.brokerDownUntil = 0
		clear(s.cutUntil)
		if s.isBypassed() { // a restore can bring the switch back
			s.setBypass(false)
		}
	}
}
