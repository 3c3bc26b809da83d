package synchronizer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"geosync/internal/pulsar/admin"
	"geosync/internal/store"
	"geosync/internal/wait"
	"geosync/synchronizer/breakglass"
	"geosync/synchronizer/core"
	"geosync/wal"
)

// A missed deadline is a doubt, and ends the term.
const (
	acquireDeadline = 15 * time.Second
	appendDeadline  = 5 * time.Second
	storeDeadline   = 10 * time.Second
	listDeadline    = 10 * time.Minute
)

// appendTime adds to the deadline for a large record.
func appendTime(messages []wal.Message) time.Duration {
	const bytesPerSecond = 2 << 20
	size := 0
	for _, m := range messages {
		size += len(m.Payload)
	}
	return appendDeadline + time.Duration(size/bytesPerSecond)*time.Second
}

// term does the I/O of one spell as leader.
type term struct {
	*Synchronizer
	card    Card
	secret  string // which only readers of the log learn
	lease   store.Lease
	writer  wal.Writer // set before Acquired is reported
	ctx     context.Context
	cancel  context.CancelFunc
	jobs    sync.WaitGroup
	readers sync.WaitGroup            // the links, which a handover does not wait for
	missed  atomic.Pointer[time.Time] // when the broker last left a question unanswered

	// Guarded by mu.
	served             bool
	awaited, unawaited questions // apart, so that the others never hold up those that somebody waits for
	links              map[string]*link
	reread             map[string]bool // sources to read from their start
	err                error
}

// perform starts an effect. The caller holds mu.
func (t *term) perform(effect core.Effect) {
	switch e := effect.(type) {
	case core.ReadCheckpoint:
		t.start("start a term", listDeadline, t.readCheckpoint)
	case core.Acquire:
		known := t.knowsBrokers
		t.start("acquire the log", acquireDeadline, func(ctx context.Context) (_ core.Event, err error) {
			t.writer, err = t.options.Log.Acquire(ctx, e.Create)
			if err == nil && !known {
				t.learnBrokers(ctx)
			}
			return core.Acquired{}, err
		})
	case core.Append:
		t.start("append to the log", appendTime(e.Messages), func(ctx context.Context) (core.Event, error) {
			began := time.Now()
			err := t.writer.Append(ctx, e.Messages)
			if err == nil {
				t.metrics.appended(len(e.Messages), time.Since(began))
			}
			return core.Appended{Messages: e.Messages}, err
		})
	case core.Observe:
		t.start("read the store", storeDeadline, func(ctx context.Context) (core.Event, error) {
			if len(e.Paths) == 0 {
				return core.Observed{}, nil
			}
			nodes, err := t.lease.Read(ctx, e.Paths)
			return core.Observed{Nodes: nodes}, err
		})
	case core.Apply:
		t.start("write the store", storeDeadline, func(ctx context.Context) (core.Event, error) {
			stats, err := t.lease.Apply(ctx, e.Ops, e.Checkpoint)
			if errors.Is(err, store.ErrConflict) {
				return core.Conflicted{Landed: store.Landed(err)}, nil
			}
			return core.Applied{Stats: stats}, err
		})
	case core.List:
		t.start("scan the store", listDeadline, func(ctx context.Context) (core.Event, error) {
			paths, err := store.Differing(ctx, t.lease, t.options.Scope.OptIn, t.Snapshot(), e.All)
			return core.Listed{Paths: paths}, err
		})
	case core.Ask:
		t.enqueue(e)
	case core.Serve:
		t.serve()
	case core.Merged:
		t.links[e.Source].merged <- struct{}{}
	case core.End:
		t.err, t.term = e.Err, nil
		t.cancel() // after that, since whoever it wakes reads err without the lock
		t.noteTrouble(e.Err)
		t.wakeWrites()
	}
}

func (t *term) start(what string, deadline time.Duration, job func(context.Context) (core.Event, error)) {
	t.jobs.Go(func() {
		event, err := wait.Within(t.ctx, deadline, job)
		if err != nil {
			event = core.Failed{Err: fmt.Errorf("cannot %s: %w", what, err)}
		}
		t.step(t.ctx, event)
	})
}

func (t *term) serve() {
	t.served, t.trouble = true, nil
	t.proof = wal.Header{Term: t.card.Term, Secret: t.secret}
	t.links, t.reread = map[string]*link{}, map[string]bool{}
	t.options.Logger.Info("leading", "term", t.card.Term)
	t.metrics.terms.Inc()
	t.relink()
	t.wakeWrites()
}

func (t *term) readCheckpoint(ctx context.Context) (core.Event, error) {
	armed, err := wait.Within(ctx, storeDeadline, func(ctx context.Context) (bool, error) { return t.options.Switches.Armed(ctx, t.lease) })
	if armed {
		return core.Failed{Err: breakglass.ErrBypassed}, nil
	}
	var read core.CheckpointRead
	if err == nil {
		read.Data, err = wait.Within(ctx, storeDeadline, t.lease.Checkpoint)
	}
	if err == nil && read.Data == nil {
		err = t.checkOwner(ctx)
	}
	if err == nil {
		read.Stat, err = wait.Within(ctx, storeDeadline, t.checkpointStat)
	}
	if err == nil {
		read.Capacity, err = wait.Within(ctx, storeDeadline, t.options.Store.Capacity)
	}
	if err == nil {
		read.Bypassed, err = t.options.Switches.Journal(ctx, t.lease)
	}
	if err == nil {
		err = t.ReadSwitches(ctx) // so that no paused link starts
	}
	return read, err
}

// checkOwner keeps a first term off a store on which another cluster's sidecars run.
func (t *term) checkOwner(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, storeDeadline)
	defer cancel()
	nodes, err := t.lease.Read(ctx, []string{admin.LogNamespaceKey})
	if err != nil {
		return err
	}
	namespace := admin.ReadLogNamespace(nodes[0].Data)
	if len(namespace.Replication) == 0 || slices.Contains(namespace.Replication, t.options.Cluster) {
		return nil
	}
	other := namespace.Replication[0]
	homes, err := t.lease.Read(ctx, []string{store.Home(other)})
	if err == nil && homes[0].Exists {
		return admin.SharedWith(other, t.options.Cluster)
	}
	return cmp.Or(err, namespace.CheckOwner(t.options.Cluster))
}

func (t *term) checkpointStat(ctx context.Context) (store.Stat, error) {
	nodes, err := t.lease.Read(ctx, []string{store.CheckpointPath(t.options.Cluster)})
	if err != nil {
		return store.Stat{}, err
	}
	return nodes[0].Stat, nil
}
