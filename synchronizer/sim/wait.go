package sim

import (
	"maps"
	"slices"
	"time"

	"geosync/internal/store"
	"geosync/synchronizer/causal"
)

const recheckInterval = 100 * time.Millisecond

// waiter is a causal.Wait on one cluster. It goes from term to term, and never
// times out: once all has healed, it must end.
type waiter struct {
	*site
	causal.Wait
	done func(hold string)
	// lossesBefore is the world's losses at its start. After another, it may never end.
	lossesBefore int

	term    *term // that has it now
	began   time.Time
	touches uint64
	over    bool
}

// planSyncs schedules the syncs that follow no write.
func (w *world) planSyncs() {
	for range w.rand.IntN(3) {
		w.after(w.upTo(stormLength), pick(w, w.sites...).sync)
	}
}

// anyDownstream returns a cluster that this one's writes of a key come to, or this one.
func (s *site) anyDownstream(path string) *site {
	isDeaf := func(other *site) bool { return !other.monitor.Hears(s.monitor, path) }
	return pick(s.world, slices.DeleteFunc(slices.Clone(s.sites), isDeaf)...)
}

// readBack has a client, now and then, go on to use its write on some cluster.
func (s *site) readBack(request uint64, ops []store.Op, result store.Result) {
	for i, op := range ops {
		text := causal.NewToken(s.name, op.Path, result.Seen[i]).String()
		if text == "" || s.chance(50) {
			continue
		}
		token, err := causal.ParseToken(text)
		must(err)
		on := s.anyDownstream(op.Path)
		on.wait(causal.Wait{Token: &token}, func(hold string) {
			s.tracef(on.name, "has write %d of %s, hold=%q", request, op.Path, hold)
			on.monitor.Arrived(s.monitor, request, op.Path, hold)
		})
	}
	if s.racing || s.chance(40) {
		s.anyDownstream(ops[0].Path).sync()
	}
}

// sync does as syncs.Service does for a sync with no token.
func (s *site) sync() {
	direct := map[string]causal.Wait{}
	steps := []map[string]causal.Wait{direct}
	for _, round := range s.graph.Rounds(s.name) {
		step := map[string]causal.Wait{}
		for _, link := range round {
			step[link.To] = causal.Wait{Sources: append(step[link.To].Sources, link.From)}
			if s.named(link.From).monitor.NoGateway {
				direct[link.From] = causal.Wait{Adopted: true}
			}
		}
		steps = append(steps, step)
	}
	id := s.newID()
	owed := s.monitor.BeginSync()
	s.tracef(s.name, "sync %d begins", id)
	s.inTurn(steps, func() {
		s.tracef(s.name, "sync %d ends", id)
		owed.Done()
	})
}

// inTurn runs steps one after another, and each step's waits side by side.
func (w *world) inTurn(steps []map[string]causal.Wait, done func()) {
	if len(steps) == 0 {
		done()
		return
	}
	open := len(steps[0])
	if open == 0 {
		w.inTurn(steps[1:], done)
	}
	for _, name := range slices.Sorted(maps.Keys(steps[0])) {
		w.named(name).wait(steps[0][name], func(string) {
			open--
			if open == 0 {
				w.inTurn(steps[1:], done)
			}
		})
	}
}

func (s *site) wait(what causal.Wait, done func(hold string)) {
	s.openWaits++
	w := &waiter{site: s, Wait: what, done: done, lossesBefore: s.losses}
	s.after(s.latency(), w.recheck)
}

// recheck finds the wait a term, which may be one that is deposed and has not heard.
func (w *waiter) recheck() {
	if w.over {
		return
	}
	if w.losses > w.lossesBefore {
		w.over = true
		w.openWaits--
		return
	}
	w.after(recheckInterval, w.recheck)
	if w.term != nil && w.term.live() {
		return
	}
	t := pick(w.world, w.sidecars...).term
	if t == nil {
		t = w.leader()
	}
	if t == nil || !t.served || !t.live() {
		return
	}
	if w.term != nil {
		w.checker.Met["wait that outlived a term"]++
	}
	w.term = t
	t.after(0, w.begin)
}

func (w *waiter) begin() {
	t := w.term
	if w.Adopted && t.unreported > 0 && w.bug != watchIsNotFlushed {
		t.after(t.upTo(recheckInterval), w.begin)
		return
	}
	w.began = t.clock(t.now)
	t.waiters = append(t.waiters, w)
	w.touches = t.core.Touches()
	t.progress()
}

// progress ends the waits that the term now satisfies.
func (t *term) progress() {
	t.waiters = slices.DeleteFunc(t.waiters, func(w *waiter) bool {
		if w.losses > w.lossesBefore {
			return true
		}
		var hold string
		w.over, hold = w.judge()
		if w.over {
			w.openWaits--
			w.done(hold)
		}
		return w.over
	})
}

func (w *waiter) judge() (done bool, hold string) {
	t := w.term
	if w.Token != nil {
		return t.core.Arrived(w.Token.Path, w.Token.Stamps)
	}
	done = !w.Adopted || t.core.Adopted(w.touches)
	for _, source := range w.Sources {
		if !t.links[source].catchUpTo(w.began) {
			done = false // and the other links must hurry too
		}
	}
	return done, ""
}
