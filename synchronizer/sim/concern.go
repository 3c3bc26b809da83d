package sim

import (
	"errors"
	"slices"
	"time"

	"geosync/cluster"
	"geosync/internal/store"
	"geosync/policy"
	"geosync/synchronizer/concern"
	"geosync/wal"
)

const (
	reviewInterval = 250 * time.Millisecond
	// startGrace is how long after its start a sidecar holds a write, instead of refusing it.
	startGrace = 3 * time.Second
)

// chooseConcerns gives some clusters a concern for the tenant, less one namespace.
func (s *site) chooseConcerns() {
	if !s.chance(20) {
		return
	}
	peers := pick(s.world, "1", "1", "2", cluster.MajorityConcern, cluster.AllConcern)
	s.rules = concern.Rules{Cluster: s.name, Graph: s.graph, Concerns: []cluster.Concern{
		{Namespaces: []string{"acme/billing"}, Peers: cluster.LocalConcern},
		{Namespaces: []string{"acme"}, Peers: peers},
	}}
	s.monitor.Concerns = map[string]string{tenant: peers, orders: peers, events: peers}
	s.tracef(s.name, "has a write concern of %s", peers)
}

// concernCount stands in for concern.Writer: it keeps one sidecar's ledger.
type concernCount struct {
	*sidecar
	ledger  *concern.Ledger
	since   time.Duration
	pending []func() bool // each is tried at every change, until it returns true
	// inSync has the peers that have ever been in sync, and whether they are.
	inSync map[string]bool
}

func (p *sidecar) countConcerns() {
	c := &concernCount{sidecar: p, ledger: concern.NewLedger(p.rules), since: p.now, inSync: map[string]bool{}}
	p.concernCount = c
	if peers := p.rules.Peers(); len(peers) > 0 {
		for _, name := range append(peers, p.name) {
			c.read(p.named(name), cluster.NewFollower(cluster.Link{From: name, Filter: p.rules.Filter()}, cluster.Cursor{}), 0)
		}
		p.after(reviewInterval, c.review)
	}
}

func (c *concernCount) read(source *site, follower *cluster.Follower, pause time.Duration) {
	feed := func(err error) error {
		for more := err == nil; more; {
			before := follower.AsOf()
			var delivery cluster.Delivery
			delivery, more = follower.Take()
			if len(delivery.Changes) > 0 || follower.AsOf() != before {
				c.ledger.Add(source.name, delivery.Changes, follower.AsOf(), c.clock(c.now))
				c.announce()
			}
		}
		return err
	}
	r := &reader{
		scope: c.child(), source: source,
		reachable: func() bool { return c.reaches(source) },
		onHead:    func(head wal.Position, asked time.Time) error { return feed(follower.HeadAt(head, asked)) },
		onMessage: func(m wal.Message) error { return feed(follower.Add(m, c.clock(c.now))) },
		onError: func(err error) {
			if errors.Is(err, wal.ErrReplaced) {
				c.ledger.Forget(source.name, c.clock(c.now))
			} else {
				c.ledger.Fail(source.name, err)
			}
			if c.bug != ledgerStopsReading {
				c.read(source, follower, reopenPause)
			}
		},
	}
	if c.bug == ledgerReadsOwnLog {
		r.source = c.site
	}
	r.open(pause, follower.Resume())
}

func (c *concernCount) review() {
	c.ledger.Review(c.clock(c.now))
	for _, peer := range c.ledger.Peers() {
		was, known := c.inSync[peer.Cluster]
		if was == peer.InSync {
			continue
		}
		c.tracef(c.id, "%s is in sync: %t %s", peer.Cluster, peer.InSync, peer.Reason)
		c.inSync[peer.Cluster] = peer.InSync
		if known && peer.InSync {
			c.checker.Met["peer that left the in-sync set and rejoined"]++
		}
	}
	c.announce()
	c.after(reviewInterval, c.review)
}

func (c *concernCount) announce() {
	c.pending = slices.DeleteFunc(c.pending, func(try func() bool) bool { return try() })
}

func (w *write) quorum(op store.Op) concern.Quorum {
	key, _ := policy.ParseKey(op.Path)
	return w.rules.For(key)
}

// oncePassed goes on once the ledger passes every op, unless the write has ended.
func (w *write) oncePassed(passes func(i int, q concern.Quorum) error, then func()) {
	try := func() bool {
		for i, op := range w.ops {
			if w.live() && passes(i, w.quorum(op)) != nil {
				return false
			}
		}
		if w.live() {
			then()
		}
		return true
	}
	if !try() {
		w.concernCount.pending = append(w.concernCount.pending, try)
	}
}

// admit offers the write once enough peers are in sync.
func (w *write) admit() {
	grace := w.child()
	w.giveUp = w.refuse
	grace.after(max(w.concernCount.since+startGrace-w.now, 0), w.refuse)
	w.oncePassed(func(_ int, q concern.Quorum) error { return w.concernCount.ledger.Admit(q) }, func() {
		grace.ended = true
		w.giveUp = w.stopOffering
		w.offer()
	})
}

func (w *write) refuse() {
	w.monitor.RefusedForConcern(w.request)
	w.answer(store.Result{Outcome: store.Refused, Reason: "too few peers are in sync"})
}

// confirm acknowledges a committed write once enough peers have it.
func (w *write) confirm(result store.Result) {
	if result.Outcome != store.Committed {
		w.answer(result)
		return
	}
	w.giveUp = func() {
		if w.bug == lateConcernRefuses {
			w.refuse()
			return
		}
		w.checker.Met["write in doubt for its concern"]++
		w.answer(store.Result{Outcome: store.InDoubt, Reason: "too few peers have it"})
	}
	w.oncePassed(func(i int, q concern.Quorum) error {
		return w.concernCount.ledger.Confirm(q, w.ops[i].Path, result.Seen[i])
	}, func() {
		w.answer(result)
		w.readBack(w.request, w.ops, result)
	})
}
