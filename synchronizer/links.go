package synchronizer

import (
	"context"
	"slices"
	"sync"

	"geosync/cluster"
	"geosync/internal/status"
	"geosync/synchronizer/breakglass"
	"geosync/wal"
)

// Inbound is a link into this cluster, with the log that it reads.
type Inbound struct {
	cluster.Link
	Source wal.Source
	// Address changes whenever Source would lead elsewhere.
	Address string
	// Observed links are read, and bring nothing.
	Observed bool
}

func (in Inbound) same(other Inbound) bool {
	return in.From == other.From && in.Address == other.Address && in.Observed == other.Observed && in.Filter.Fingerprint() == other.Filter.Fingerprint()
}

// SetLinks replaces the links. Those that have not changed read on undisturbed.
func (s *Synchronizer) SetLinks(links []Inbound) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inbound = links
	s.relink()
}

// observes reports whether a link from a source is only observed. The caller holds mu.
func (s *Synchronizer) observes(source string) bool {
	return slices.ContainsFunc(s.inbound, func(in Inbound) bool { return in.Observed && in.From == source })
}

// Reread has the leader read a source again from its start.
func (s *Synchronizer) Reread(source string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.term != nil && s.term.served {
		s.term.reread[source] = true
		s.relink()
	}
}

// relink stops and starts links until they match inbound. A link's successor
// waits until its last delivery is merged. The caller holds mu.
func (s *Synchronizer) relink() {
	t := s.term
	if t == nil || !t.served {
		return
	}
	wanted := slices.DeleteFunc(slices.Clone(s.inbound), func(in Inbound) bool { return s.linksWait != nil || s.switches.Pauses(in.From) })
	for name, l := range t.links {
		if t.reread[name] || !slices.ContainsFunc(wanted, l.inbound.same) {
			l.stop()
		}
	}
	for _, in := range wanted {
		if t.links[in.From] == nil {
			t.startLink(in)
		}
	}
}

func (t *term) startLink(in Inbound) {
	at := t.core.Cursor(in.From)
	if t.reread[in.From] {
		at = cluster.Cursor{}
		delete(t.reread, in.From)
	}
	l := newLink(t, in, at)
	l.ctx, l.stop = context.WithCancel(t.ctx)
	t.links[in.From] = l
	t.readers.Go(func() {
		var parts sync.WaitGroup
		parts.Go(l.read)
		if in.Observed {
			l.observe()
		} else {
			l.deliver()
		}
		parts.Wait()
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.links, in.From)
		if t.ctx.Err() == nil {
			t.relink()
		}
	})
}

// linkStatus describes every link into this cluster. The caller holds mu.
func (t *term) linkStatus() []status.Link {
	var links []status.Link
	for _, in := range t.inbound {
		state := status.Link{From: in.From, To: in.To, State: status.Connecting, Sequence: t.core.Cursor(in.From).Seq}
		if l := t.links[in.From]; l != nil && l.ctx.Err() == nil {
			state = l.status()
		} else if l == nil && t.switches.Pauses(in.From) {
			state.State = status.Paused
			if t.switches.ReadOnly {
				state.Error = "the store has Pulsar's flag " + breakglass.ReadOnlyFlag
			}
		} else if t.linksWait != nil {
			state.Error = t.linksWait.Error()
			if t.knowsBrokers {
				state.State = status.Stopped
			}
		}
		links = append(links, state)
	}
	return links
}
