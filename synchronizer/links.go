package synchronizer

import (
	"context"
	"slices"
	"sync"

	"geosync/cluster"
	"geosync/internal/status"
	"geosync/wal"
)

// Feed is a link into this cluster, with the log that it reads.
type Feed struct {
	cluster.Link
	Source wal.Source
	// Address changes whenever Source would lead elsewhere.
	Address string
}

func (f Feed) same(other Feed) bool {
	return f.From == other.From && f.Address == other.Address && f.Filter.Fingerprint() == other.Filter.Fingerprint()
}

// SetFeeds replaces the links. Those that have not changed read on undisturbed.
func (s *Synchronizer) SetFeeds(feeds []Feed) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.feeds = feeds
	s.relink()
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

// relink stops and starts links until they match the feeds. A link's successor
// waits until its last delivery is merged. The caller holds mu.
func (s *Synchronizer) relink() {
	t := s.term
	if t == nil || !t.served {
		return
	}
	wanted := slices.DeleteFunc(slices.Clone(s.feeds), func(f Feed) bool { return s.linksWait != nil || slices.Contains(s.switches.Paused, f.From) })
	for name, l := range t.links {
		if t.reread[name] || !slices.ContainsFunc(wanted, l.edge.same) {
			l.stop()
		}
	}
	for _, feed := range wanted {
		if t.links[feed.From] == nil {
			t.startLink(feed)
		}
	}
}

func (t *term) startLink(feed Feed) {
	at := t.core.Cursor(feed.From)
	if t.reread[feed.From] {
		at = cluster.Cursor{}
		delete(t.reread, feed.From)
	}
	l := newLink(t, feed, at)
	l.ctx, l.stop = context.WithCancel(t.ctx)
	t.links[feed.From] = l
	t.readers.Go(func() {
		var parts sync.WaitGroup
		parts.Go(l.read)
		l.deliver()
		parts.Wait()
		t.mu.Lock()
		defer t.mu.Unlock()
		if delete(t.links, feed.From); t.ctx.Err() == nil {
			t.relink()
		}
	})
}

// linkStatus describes every feed. The caller holds mu.
func (t *term) linkStatus() []status.Link {
	var links []status.Link
	for _, feed := range t.feeds {
		state := status.Link{From: feed.From, To: feed.To, State: status.Connecting, Sequence: t.core.Cursor(feed.From).Seq}
		if l := t.links[feed.From]; l != nil && l.ctx.Err() == nil {
			state = l.status()
		} else if l == nil && slices.Contains(t.switches.Paused, feed.From) {
			state.State = status.Paused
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
