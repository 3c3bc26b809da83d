package sim

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"geosync/synchronizer/core"
)

const campaignPause = 50 * time.Millisecond

func (p *sidecar) campaign() {
	if p.candidate != nil {
		p.candidate.withdraw()
	}
	// The random part comes first, since actors' names break ties.
	actor := fmt.Sprintf("%s/%02x%d", p.name, p.rand.IntN(256), p.newID())
	t := &term{sidecar: p, scope: p.child(), actor: actor, lease: p.store.Stand([]byte(actor)), monitor: p.monitor.Stand()}
	p.candidate = t
	p.terms = append(p.terms, t)
	p.elect()
}

// elect tells the first candidate that it leads.
func (s *site) elect() {
	s.stir(0)
	t := s.leader()
	if t == nil || t.elected {
		return
	}
	t.elected = true
	begin := func() {
		t.term = t
		t.step(core.Elected{Actor: t.actor, LogID: fmt.Sprint("log", s.newID())})
	}
	if o, isOxia := s.data.(*oxia); isOxia {
		t.transport = &transport{term: t, oxia: o}
		t.transport.claim(begin)
	} else {
		t.after(s.latency(), begin)
	}
}

// withdraw ends the candidate's session. Its process hears of that later.
func (t *term) withdraw() {
	if !slices.Contains(t.terms, t) {
		return
	}
	t.tracef(t.id, "the session of %s ends", t.actor)
	t.lease.Resign()
	if t.transport != nil {
		t.transport.expire()
	}
	t.terms = slices.DeleteFunc(t.terms, func(other *term) bool { return other == t })
	t.elect()
	t.after(max(t.pausedUntil-t.now, 0)+t.upTo(sessionTimeout), func() {
		if t.term == t {
			t.step(core.Failed{Err: errors.New("the session with the store was lost")})
		} else {
			t.end()
		}
	})
}

// end leaves the writer open, as a Close that never reached the broker would.
func (t *term) end() {
	t.ended = true
	t.term = nil
	t.stir(0)
	delay := t.latency()
	if t.unreachable {
		delay = t.upTo(sessionTimeout)
	}
	t.world.after(delay, t.withdraw)
	t.sidecar.after(delay+campaignPause, t.campaign)
}
