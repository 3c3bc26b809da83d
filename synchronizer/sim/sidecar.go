package sim

import (
	"fmt"
	"time"

	"geosync/synchronizer/core"
	"geosync/wal"
)

const (
	tickInterval = 250 * time.Millisecond
	// sessionTimeout is short, so that a storm has room for several takeovers.
	sessionTimeout = time.Second
)

var epoch = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// sidecar is one process, from its start to its crash.
type sidecar struct {
	*site
	*scope
	id           string
	replica      int
	core         *core.Core
	skew         time.Duration
	pausedUntil  time.Duration
	tail         *scope
	candidate    *term // the latest, whether or not it leads
	term         *term // nil in a standby
	replies      map[uint64]func(core.Reply)
	concernCount *concernCount
	unreported   int // events that the watch has yet to give the core
}

func (s *site) start(replica int) {
	config := s.config
	config.BurstRecords = pick(s.world, 0, 1, 4)
	p := &sidecar{site: s, id: fmt.Sprint(s.name, replica), replica: replica, replies: map[uint64]func(core.Reply){}, core: core.New(config)}
	p.scope = &scope{process: p}
	p.tail = p.child()
	s.sidecars[replica] = p
	if s.strikes(clockSkew, 50) {
		p.skew = s.upTo(12*time.Hour) - 6*time.Hour
	}
	s.stir(0)
	p.countConcerns()
	p.after(s.latency(), func() {
		p.step(core.RulesChosen{Drift: config.Drift, Holds: config.Holds, Graph: s.graph})
		p.step(core.Started{})
		p.after(s.latency(), p.campaign)
		p.tick()
	})
}

func (p *sidecar) clock(at time.Duration) time.Time { return epoch.Add(at + p.skew) }

func (p *sidecar) tick() {
	p.step(core.Ticked{})
	p.after(tickInterval, p.tick)
}

// step gives the core an event. The process may crash or pause at any effect.
func (p *sidecar) step(event core.Event) {
	if p.ended {
		return
	}
	effects := p.core.Step(p.clock(p.now), event)
	if p.trace != nil && len(effects) > 0 {
		p.tracef(p.id, "%s", describe(event, effects))
	}
	for _, effect := range effects {
		p.interrupt(effect)
		if p.ended {
			return
		}
		p.perform(effect)
	}
	if t := p.term; t != nil && len(t.waiters) > 0 {
		t.after(0, t.progress)
	}
}

// report has the watch tell the core of an event.
func (p *sidecar) report(delay time.Duration, event core.Event) {
	p.unreported++
	p.after(delay, func() {
		p.unreported--
		p.step(event)
	})
}

// perform starts an effect. It never steps the core itself.
func (p *sidecar) perform(effect core.Effect) {
	switch e := effect.(type) {
	case core.Tail:
		p.restartTail(e)
	case core.StopTail:
		p.tail.ended = true
		p.checker.Met["burst that is not read back"]++
	case core.Reply:
		reply := p.replies[e.Ticket]
		if reply == nil {
			panic(fmt.Sprintf("a second reply to ticket %d", e.Ticket))
		}
		delete(p.replies, e.Ticket)
		p.after(0, func() { reply(e) })
	default:
		p.term.perform(effect)
	}
}

func (p *sidecar) restartTail(e core.Tail) {
	p.tail.ended = true
	p.tail = p.child()
	r := &reader{
		scope: p.tail, source: p.site, reachable: p.brokerUp,
		onHead: func(head wal.Position, _ time.Time) error {
			p.step(core.TailPolled{Head: head})
			return nil
		},
		onMessage: func(m wal.Message) error {
			p.step(core.Tailed{Message: m})
			return nil
		},
		onError: func(err error) { p.step(core.TailBroke{Err: err}) },
	}
	if e.Pause {
		r.open(reopenPause, e.From)
	} else {
		r.open(0, e.From)
	}
}

// crash ends the process. What it has sent still arrives.
func (p *sidecar) crash() {
	p.tracef(p.id, "crashes")
	p.ended = true
	if t := p.candidate; t != nil {
		p.world.after(p.upTo(sessionTimeout), t.withdraw)
	}
	p.stir(2 * time.Second)
	p.world.after(p.upTo(2*time.Second), func() { p.start(p.replica) })
}

// pause freezes the process, perhaps for longer than its session lasts.
func (p *sidecar) pause() {
	length := p.upTo(3 * sessionTimeout)
	p.tracef(p.id, "pauses for %v", length)
	p.pausedUntil = max(p.pausedUntil, p.now+length)
	p.stir(length)
	if t := p.candidate; t != nil && length > sessionTimeout {
		p.world.after(sessionTimeout, func() {
			if p.leader() == t && !p.ended {
				p.fired[deposedWhilePaused]++
			}
			t.withdraw()
		})
	}
}
