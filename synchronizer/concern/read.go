package concern

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"sync"
	"time"

	"geosync/cluster"
	"geosync/internal/wait"
	"geosync/wal"
	"geosync/wal/follow"
)

const reviewInterval = 250 * time.Millisecond

// Setup is the rules, and the logs of their cluster and its Peers.
type Setup struct {
	Rules Rules
	Logs  map[string]Log
}

// Log is one cluster's log.
type Log struct {
	Source wal.Source
	// Address changes whenever Source would lead elsewhere.
	Address string
}

// Set puts other rules in force. If they are the same, the in-sync set stays.
func (w *Writer) Set(setup Setup) {
	w.mu.Lock()
	defer w.mu.Unlock()
	sameLogs := maps.EqualFunc(w.setup.Logs, setup.Logs, func(a, b Log) bool { return a.Address == b.Address })
	if !sameLogs || !reflect.DeepEqual(w.setup.Rules, setup.Rules) {
		w.setup = setup
		w.ledger = NewLedger(setup.Rules)
		w.since = time.Now()
		wait.Signal(w.replaced)
	}
}

// Run reads the logs until ctx ends.
func (w *Writer) Run(ctx context.Context) {
	var readers sync.WaitGroup
	defer readers.Wait()
	for stop := func() {}; ; {
		select {
		case <-w.replaced:
		case <-ctx.Done():
			return
		}
		stop()
		stop = w.startReaders(ctx, &readers)
	}
}

func (w *Writer) startReaders(ctx context.Context, readers *sync.WaitGroup) (stop func()) {
	w.mu.Lock()
	setup, ledger := w.setup, w.ledger
	w.mu.Unlock()
	if len(ledger.peers) == 0 {
		return func() {}
	}
	ctx, stop = context.WithCancel(ctx)
	for name, log := range setup.Logs {
		readers.Go(func() { w.read(ctx, ledger, name, log.Source) })
	}
	readers.Go(func() {
		for wait.Beat(ctx, reviewInterval, nil) {
			w.update(func() { w.review(ledger) })
		}
	})
	return stop
}

func (w *Writer) update(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	w.changed.Announce()
}

func (w *Writer) review(ledger *Ledger) {
	before := ledger.Peers()
	ledger.Review(time.Now())
	for i, peer := range ledger.Peers() {
		if peer.InSync && !before[i].InSync {
			w.logger.Info("a peer is in sync", "peer", peer.Cluster)
		} else if !peer.InSync && before[i].InSync {
			w.logger.Warn("a peer is out of sync", "peer", peer.Cluster, "reason", peer.Reason)
		}
	}
}

func (w *Writer) read(ctx context.Context, ledger *Ledger, name string, source wal.Source) {
	var mu sync.Mutex
	follower := cluster.NewFollower(cluster.Link{From: name, Filter: ledger.rules.Filter()}, cluster.Cursor{})
	feed := func(give func() error) error {
		mu.Lock()
		defer mu.Unlock()
		err := give()
		for more := err == nil; more; {
			before := follower.AsOf()
			var delivery cluster.Delivery
			delivery, more = follower.Take()
			if len(delivery.Changes) > 0 || follower.AsOf() != before {
				w.update(func() { ledger.Add(name, delivery.Changes, follower.AsOf(), time.Now()) })
			}
		}
		return err
	}
	hooks := follow.Hooks{
		Head: func(head wal.Position, asked time.Time) error {
			return feed(func() error { return follower.HeadAt(head, asked) })
		},
		Message: func(m wal.Message) error { return feed(func() error { return follower.Add(m, time.Now()) }) },
	}
	follow.Reopening(ctx, source, hooks, follower.Resume, func(err error) time.Duration {
		w.update(func() {
			if errors.Is(err, wal.ErrReplaced) {
				ledger.Forget(name, time.Now())
			} else {
				ledger.Fail(name, err)
			}
		})
		return follow.ReopenPause
	})
}
