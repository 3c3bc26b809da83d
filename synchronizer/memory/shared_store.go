package memory

import (
	"context"
	"strings"

	"geosync/internal/store"
)

// SharedStore is a Store for goroutines.
type SharedStore struct {
	monitor
	store *Store
}

// NewSharedStore returns an empty store.
func NewSharedStore() SharedStore { return SharedStore{newMonitor(), NewStore()} }

// Do reads or changes the store while nobody else uses it.
func (s SharedStore) Do(change func(*Store)) { s.do(func() { change(s.store) }) }

// Open returns one more sidecar's connection.
func (s SharedStore) Open(cluster string) store.Store {
	c := &connection{reader: reader{s}, cluster: cluster, reported: -1}
	c.open, c.close = context.WithCancel(context.Background())
	return c
}

// Reader reads the backup.
func (b Backup) Reader() store.Reader { return reader{SharedStore{newMonitor(), &Store{Backup: b}}} }

type reader struct{ SharedStore }

func (r reader) Checkpoint(context.Context) (data []byte, _ error) {
	r.do(func() { data = r.store.Checkpoint() })
	return data, nil
}

func (r reader) Read(_ context.Context, paths []string) (nodes []store.Node, _ error) {
	r.do(func() { nodes = r.store.Read(paths) })
	return nodes, nil
}

func (r reader) Walk(_ context.Context, tree store.Tree, visit func([]string) error) error {
	var paths []string
	r.do(func() { paths = r.store.List(tree.Root, tree.Depth) })
	return visit(paths)
}

type connection struct {
	reader
	cluster  string
	open     context.Context
	close    context.CancelFunc
	last     *Lease
	reported int // how many of the store's changes the watch has reported, or -1 with no watch
}

// capacity is above what every store takes, and small enough for tests to fill.
const capacity = store.MinCapacity * 3 / 2

func (c *connection) Capacity(context.Context) (int, error) { return capacity, nil }
func (c *connection) Ping(context.Context) error            { return nil }
func (c *connection) Close()                                { c.close() }

func (c *connection) Leader(context.Context) (card []byte, err error) {
	err = store.ErrNoLeader
	c.do(func() {
		if leader := c.store.Leader(); leader != nil {
			card, err = leader.Card, nil
		}
	})
	return card, err
}

func (c *connection) MakeHome(context.Context) error {
	c.do(func() { _ = c.store.Write(store.Op{Verb: store.Create, Path: store.Home(c.cluster)}) }) // mostly it exists
	return nil
}

func (c *connection) Campaign(ctx context.Context, card []byte) (store.Lease, error) {
	_ = c.MakeHome(ctx)
	c.do(func() {
		if c.last != nil {
			c.last.Resign()
		}
		c.last = c.store.Stand(card)
	})
	l := sharedLease{c.reader, c.last, make(chan struct{})}
	err := c.await(ctx, func() bool { return c.store.Leader() == l.lease || !l.lease.Stands() })
	if err != nil {
		l.Resign()
		return nil, err
	}
	go func() {
		defer close(l.lost)
		_ = c.await(c.open, func() bool { return !l.lease.Stands() })
	}()
	return l, nil
}

func (c *connection) DeposeAll(context.Context) error {
	c.do(func() { c.store.candidates = nil })
	return nil
}

func (c *connection) ApplyWhile(_ context.Context, guard string, ops []store.Op) (stats []store.Stat, err error) {
	err = store.ErrNoGuard
	c.do(func() {
		if c.store.Get(guard).Exists {
			stats, err = c.store.commit(ops, true)
		}
	})
	return stats, err
}

func (c *connection) Watch(ctx context.Context, listener store.Listener) {
	defer c.do(func() { c.reported = -1 })
	var from int
	c.do(func() {
		from = len(c.store.changes)
		c.reported = 0 // a Flush that follows the first gap must find the watch set
	})
	changes := []change{{}} // the first gap
	for {
		for _, change := range changes {
			if change.path == "" {
				listener.Gap()
			} else if strings.HasPrefix(change.path, "/admin/") {
				listener.Changed(change.path, change.deleted)
			}
		}
		c.do(func() { c.reported = from })
		err := c.await(ctx, func() bool {
			changes = c.store.changes[from:]
			return len(changes) > 0
		})
		if err != nil {
			return
		}
		from += len(changes)
	}
}

func (c *connection) Flush(ctx context.Context) bool {
	var upTo int
	c.do(func() { upTo = len(c.store.changes) })
	flushed := false
	_ = c.await(ctx, func() bool {
		flushed = c.reported >= upTo
		return flushed || c.reported < 0
	})
	return flushed
}

type sharedLease struct {
	reader
	lease *Lease
	lost  chan struct{}
}

func (l sharedLease) Lost() <-chan struct{} { return l.lost }
func (l sharedLease) Resign()               { l.do(l.lease.Resign) }

func (l sharedLease) Read(_ context.Context, paths []string) (nodes []store.Node, err error) {
	err = store.ErrDeposed
	l.do(func() {
		if l.lease.Stands() {
			nodes, err = l.store.Read(paths), nil
		}
	})
	return nodes, err
}

func (l sharedLease) Apply(_ context.Context, ops []store.Op, checkpoint []byte) (stats []store.Stat, err error) {
	l.do(func() { stats, err = l.lease.Apply(ops, checkpoint) })
	return stats, err
}
