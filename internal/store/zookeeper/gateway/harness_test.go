package gateway

import (
	"bytes"
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"geosync/internal/store"
	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/store/zookeeper/zktest"
)

const (
	serverZxid = 77
	keyA       = "/root/admin/keys/a"
	keyB       = "/root/admin/keys/b"
	local      = "/root/admin/local"
)

// rig is a gateway between a scripted ZooKeeper and a Writer that the test answers.
type rig struct {
	*Gateway
	t       *testing.T
	server  *zktest.Server
	address string
	writes  chan write

	mu       sync.Mutex
	requests []wire.Request // that reached ZooKeeper
	sessions int64
	expired  []int64
	script   func(wire.Request) (wire.Reply, bool)
	changed  []string // the journal
	log      bytes.Buffer
}

// write is a call of the Writer, which lasts until the test ends it.
type write struct {
	ctx    context.Context
	ops    []store.Op
	result chan store.Result
}

// commit gives op i the version i+1.
func (w write) commit() {
	stats := make([]store.Stat, len(w.ops))
	for i := range stats {
		stats[i] = wire.Stat{Version: int32(i + 1)}.Neutral()
	}
	w.result <- store.Result{Outcome: store.Committed, Stats: stats}
}

type writerFunc func(context.Context, []store.Op) store.Result

func (f writerFunc) Write(ctx context.Context, ops []store.Op) store.Result { return f(ctx, ops) }

// Bounces come at once or never, so that no test depends on the machine's speed.
const (
	atOnce = time.Nanosecond
	never  = time.Hour
)

func newRig(t *testing.T, opts Options) *rig {
	r := &rig{t: t, writes: make(chan write, 100)}
	r.server = zktest.Serve(t, r.greet, r.reply)
	if opts.Hosts == nil {
		opts.Hosts = []string{r.server.Address}
	}
	for _, limit := range []*time.Duration{&opts.BounceAfter, &opts.PlainDeadline, &opts.FinalDeadline, &opts.ResultTTL} {
		if *limit == 0 {
			*limit = never
		}
	}
	opts.Chroot = "/root"
	opts.Journal = r
	opts.Logger = slog.New(slog.NewTextHandler(r, nil))
	opts.Logged = func(path string) bool { return strings.HasPrefix(path, "/admin/keys/") }
	opts.Writer = writerFunc(func(ctx context.Context, ops []store.Op) store.Result {
		w := write{ctx, ops, make(chan store.Result, 1)}
		r.writes <- w
		select {
		case result := <-w.result:
			return result
		case <-ctx.Done():
			return store.Result{Outcome: store.InDoubt, Reason: "out of time"}
		}
	})
	r.Gateway = New(opts)
	listener := zktest.Listen(t)
	r.address = listener.Addr().String()
	served := make(chan error, 1)
	go func() { served <- r.Serve(listener) }()
	t.Cleanup(func() {
		_ = r.Shutdown(t.Context()) // which has ended, so nothing is handed over
		want(t, "Serve", zktest.Take(t, served), nil)
	})
	return r
}

func (r *rig) locked(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

func (r *rig) Write(line []byte) (n int, err error) {
	r.locked(func() { n, err = r.log.Write(line) })
	return n, err
}

func (r *rig) logs(text string) (n int) {
	r.locked(func() { n = strings.Count(r.log.String(), text) })
	return n
}

func (r *rig) Since(context.Context, int64) (paths []string, complete bool) {
	r.locked(func() { paths = slices.Clone(r.changed) })
	return paths, true
}

func (r *rig) greet(hello wire.Connect) wire.Connect {
	r.locked(func() {
		if slices.Contains(r.expired, hello.Session) {
			hello.Session, hello.Timeout = 0, 0
		} else if hello.Session == 0 {
			r.sessions++
			hello.Session = r.sessions
		}
	})
	return hello
}

// reply passes every dry run and echoes the rest, unless the script says otherwise.
func (r *rig) reply(request wire.Request) wire.Reply {
	var script func(wire.Request) (wire.Reply, bool)
	r.locked(func() { r.requests, script = append(r.requests, request), r.script })
	if script != nil {
		if reply, ok := script(request); ok {
			return reply
		}
	}
	if writes, _ := wire.ParseWrites(request); isDryRun(request) {
		return wire.Reply{Zxid: serverZxid, Body: wire.MultiFailure(len(writes), len(writes)-1, wire.BadVersion)}
	}
	return wire.Reply{Zxid: serverZxid, Body: request.Body}
}

func isDryRun(r wire.Request) bool { return r.Op == wire.OpMulti && r.Xid < wire.MinClientXid }

// on overrides ZooKeeper's replies to one opcode.
func (r *rig) on(op wire.Opcode, reply func(wire.Request) wire.Reply) {
	r.locked(func() {
		r.script = func(request wire.Request) (wire.Reply, bool) {
			if request.Op != op {
				return wire.Reply{}, false
			}
			return reply(request), true
		}
	})
}

// seen counts the requests of one opcode that reached ZooKeeper.
func (r *rig) seen(op wire.Opcode) (n int) {
	r.locked(func() {
		for _, request := range r.requests {
			if request.Op == op {
				n++
			}
		}
	})
	return n
}

func (r *rig) dial() *zktest.Client { return zktest.Dial(r.t, r.address, zktest.Hello()) }

// bounced sends a multi that is bounced, and returns its running write.
func (r *rig) bounced(c *zktest.Client, writes ...wire.Write) write {
	r.t.Helper()
	want(r.t, "the multi", c.Multi(writes...).Code, wire.ConnectionLoss)
	return zktest.Take(r.t, r.writes)
}

// landed waits until no flight is running.
func (r *rig) landed() {
	r.t.Helper()
	eventually(r.t, "flights to land", func() bool {
		r.pending.mu.Lock()
		defer r.pending.mu.Unlock()
		return r.pending.freeBytes == r.opts.MaxPendingBytes
	})
}

// forwarded checks that ZooKeeper got the request as it was sent, and its echo came back.
func forwarded(t *testing.T, c *zktest.Client, op wire.Opcode, body []byte) {
	t.Helper()
	reply := c.Do(op, body)
	if reply.Code != wire.OK || !bytes.Equal(reply.Body, body) {
		t.Fatalf("opcode %d with %q was not forwarded: got %+v", op, body, reply)
	}
}

func success(w wire.Write, version int32) string {
	return string(wire.MultiResult([]wire.Write{w}, []wire.Stat{{Version: version}}))
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %#v, want %#v", what, got, want)
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), zktest.Patience)
	defer cancel()
	if await(ctx, done) != nil {
		t.Fatal("gave up waiting for " + what)
	}
}
