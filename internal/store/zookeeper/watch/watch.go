// Package watch follows every change under a store's /admin, or under other
// roots, on a ZooKeeper session of its own, and remembers the recent ones.
package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"geosync/internal/store"
	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/wait"
)

// Root is the subtree that is watched by default.
const Root = "/admin"

const (
	sessionTimeout = 10 * time.Second
	pingEvery      = time.Second
	retryEvery     = 250 * time.Millisecond
	// syncTimeout is how long Since waits before it calls the journal incomplete.
	syncTimeout = 2 * time.Second
)

// Options configure a Watcher.
type Options struct {
	Hosts  []string // host:port
	Chroot string
	Roots  []string
	Dialer wire.Dialer
	Logger *slog.Logger
}

// Watcher keeps a persistent recursive watch on each root.
type Watcher struct {
	opts    Options
	chroot  wire.Chroot
	journal journal
	session atomic.Pointer[wire.Session] // nil unless the watch is set
}

// New returns a Watcher that does nothing until Run.
func New(opts Options) *Watcher {
	if opts.Logger == nil {
		opts.Logger = slog.New(slog.DiscardHandler)
	}
	if len(opts.Roots) == 0 {
		opts.Roots = []string{Root}
	}
	return &Watcher{opts: opts, chroot: wire.Chroot(opts.Chroot), journal: journal{limit: journalEntries, floor: unknown}}
}

// Run watches until ctx ends, and reconnects for as long as that takes. The listener's
// functions are optional, and get paths without the chroot.
func (w *Watcher) Run(ctx context.Context, listener store.Listener) {
	for reported := false; ; reported = true {
		wasSet, err := w.watch(ctx, listener)
		if ctx.Err() == nil && (wasSet || !reported) {
			w.opts.Logger.Warn("cannot watch the store; trying until it answers", "error", err)
		}
		if !wait.Sleep(ctx, retryEvery) {
			return
		}
	}
}

// watch lasts one session.
func (w *Watcher) watch(ctx context.Context, listener store.Listener) (wasSet bool, err error) {
	lastXid := int32(len(w.opts.Roots))
	var session *wire.Session
	handle := func(r wire.Reply) error {
		switch {
		case r.Code != wire.OK:
			return fmt.Errorf("ZooKeeper answered with error %d; the watch needs release 3.6 or later", r.Code)
		case r.Xid == wire.XidEvent:
			return w.event(r.Body, listener)
		case r.Xid == lastXid:
			wasSet = true
			w.journal.restart(r.Zxid)
			w.session.Store(session)
			if listener.Gap != nil {
				listener.Gap()
			}
		default:
			w.journal.mark(r.Zxid)
		}
		return nil
	}
	session, err = w.opts.Dialer.Open(ctx, wire.SessionOptions{
		Hosts: w.opts.Hosts, Timeout: sessionTimeout, PingEvery: pingEvery, Handle: handle,
	})
	if err != nil {
		return false, err
	}
	defer context.AfterFunc(ctx, session.Close)()
	defer w.session.Store(nil)
	var sendErr error
	for i, root := range w.opts.Roots {
		body := wire.Encoder(nil).Text(w.chroot.Add(root)).Int(wire.WatchRecursive)
		sendErr = cmp.Or(sendErr, session.Send(wire.Request{Xid: int32(i + 1), Op: wire.OpAddWatch, Body: body})) // a failure ends the session
	}
	err = session.Wait()
	return wasSet, cmp.Or(sendErr, err)
}

func (w *Watcher) event(body []byte, listener store.Listener) error {
	what, full, err := wire.ParseEvent(body)
	if path, ok := w.chroot.Strip(full); ok && err == nil {
		w.journal.add(path)
		if listener.Changed != nil {
			listener.Changed(path, what == wire.Deleted)
		}
	}
	return err
}

// Since returns the paths that changed after zxid, and perhaps a few that
// changed just before. If complete, none is missing up to the time of the call.
func (w *Watcher) Since(ctx context.Context, zxid int64) (paths []string, complete bool) {
	current := w.Flush(ctx)
	paths, complete = w.journal.since(zxid)
	return paths, complete && current
}

// Flush returns true once all changes so far have been reported, or a gap has.
func (w *Watcher) Flush(ctx context.Context) bool {
	session := w.session.Load()
	if session == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	return session.Sync(ctx) == nil
}

// ErrUnwatched means that the watch is not set just now.
var ErrUnwatched = errors.New("the store cannot be watched")

// Read returns a znode's data as of the call, or nil if there is no such znode.
func (w *Watcher) Read(ctx context.Context, path string) ([]byte, error) {
	session := w.session.Load()
	if session == nil {
		return nil, ErrUnwatched
	}
	if err := session.Sync(ctx); err != nil {
		return nil, err
	}
	return session.Data(ctx, w.chroot.Add(path))
}

// Children lists those of a znode, or none if there is no such znode.
func (w *Watcher) Children(ctx context.Context, path string) ([]string, error) {
	session := w.session.Load()
	if session == nil {
		return nil, ErrUnwatched
	}
	if exists, err := session.Exists(ctx, w.chroot.Add(path)); !exists {
		return nil, err
	}
	return session.Children(ctx, w.chroot.Add(path))
}
