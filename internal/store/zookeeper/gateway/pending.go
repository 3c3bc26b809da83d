package gateway

import (
	"crypto/sha256"
	"errors"
	"slices"
	"sync"
	"time"

	"geosync/internal/store"
)

// claimWait is how long Shutdown waits for a result's resend, which is due within 100 ms.
const claimWait = time.Second

var errFull = errors.New("too many writes are pending")

// claimKey recognises the resend of one op, on any connection of its session.
type claimKey struct {
	path    string
	session int64
	content [sha256.Size]byte
	// once: it sets one version of the znode, so it can be made only once, whoever asks.
	once bool
}

func claimKeys(session int64, ch change) []claimKey {
	keys := make([]claimKey, len(ch.ops))
	for i, w := range ch.writes {
		op := ch.ops[i]
		keys[i] = claimKey{op.Path, session, sha256.Sum256(append(w.Body(), byte(w.Op))), op.Verb == store.Set && op.Version != store.AnyVersion}
	}
	return keys
}

// flight is a multi from the start of its Write until each op's result is
// claimed, outdated or expired.
type flight struct {
	keys   []claimKey
	bytes  int
	began  time.Time
	done   chan struct{}
	result store.Result // set before done closes

	// Guarded by pending.mu.
	landed  time.Time
	claimed []bool
	listed  int // its entries in pending.claims
	expiry  *time.Timer
}

func (f *flight) hasLanded() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}

// void says that the result is about the ops together, and tells nothing of one alone.
func (f *flight) void() bool {
	return len(f.keys) > 1 && (f.result.Outcome == store.Impossible || f.result.Outcome == store.Split)
}

// pending holds the flights of all sessions.
type pending struct {
	ttl time.Duration

	mu                 sync.Mutex
	closed             bool
	freeOps, freeBytes int
	flights            map[*flight]struct{}
	claims             map[string]map[claimKey]*flight // by path
}

func newPending(opts Options) *pending {
	return &pending{
		ttl: opts.ResultTTL, freeOps: opts.MaxPendingOps, freeBytes: opts.MaxPendingBytes,
		flights: map[*flight]struct{}{}, claims: map[string]map[claimKey]*flight{},
	}
}

// find returns the flight that keys repeat, as a whole or as its one op at
// index first. Failing that, it says whether any of them is in a flight.
func (p *pending) find(keys []claimKey) (f *flight, first int, overlaps bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f = p.claims[keys[0].path][keys[0]]
	switch {
	case f != nil && len(keys) == 1:
		return f, slices.Index(f.keys, keys[0]), true
	case f != nil && f.listed == len(keys) && slices.Equal(f.keys, keys):
		return f, 0, true
	}
	return nil, 0, p.overlaps(keys)
}

func (p *pending) overlaps(keys []claimKey) bool {
	return slices.ContainsFunc(keys, func(k claimKey) bool { return p.claims[k.path][k] != nil })
}

// start lists a new flight. Any error but errFull calls for a bounce.
func (p *pending) start(keys []claimKey, bytes int) (*flight, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.closed:
		return nil, errHandedOver
	case p.overlaps(keys):
		return nil, errors.New("an earlier connection of the session started the write")
	case len(keys) > p.freeOps || bytes > p.freeBytes:
		return nil, errFull
	}
	p.freeOps -= len(keys)
	p.freeBytes -= bytes
	f := &flight{keys: keys, bytes: bytes, began: time.Now(), done: make(chan struct{}), claimed: make([]bool, len(keys))}
	p.flights[f] = struct{}{}
	for _, k := range keys {
		if p.claims[k.path] == nil {
			p.claims[k.path] = map[claimKey]*flight{}
		}
		if p.claims[k.path][k] == nil { // a multi may hold one op twice
			p.claims[k.path][k] = f
			f.listed++
		}
	}
	return f, nil
}

// finish lands a flight.
func (p *pending) finish(f *flight, result store.Result) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if result.Outcome == store.Committed {
		for _, k := range f.keys {
			p.outdateLocked(k.path, k.session, f.began)
		}
	}
	f.result = result
	f.landed = time.Now()
	p.freeBytes += f.bytes
	f.expiry = time.AfterFunc(p.ttl, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.unlist(f, f.keys...)
	})
	if f.void() {
		p.unlist(f, f.keys...)
	}
	close(f.done)
}

// claim takes the results of n ops of a landed flight, or fails if any is taken.
func (p *pending) claim(f *flight, first, n int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if slices.Contains(f.claimed[first:first+n], true) {
		return false
	}
	for i := first; i < first+n; i++ {
		f.claimed[i] = true
		p.unlist(f, f.keys[i])
	}
	return true
}

// outdate drops the unclaimed results for a path that was written again: a
// request that looks like their resend may be new, and must not pass as done.
// Another session's resend may be on its way, and must not run a second time,
// so its result stays until that is overdue. So does one that was still running
// when the later write began, as happens while both wait for a peer. A set of one
// version keeps its result, or its resend would collide with it.
func (p *pending) outdate(path string, session int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.outdateLocked(path, session, time.Now())
}

func (p *pending) outdateLocked(path string, session int64, began time.Time) {
	for k, f := range p.claims[path] {
		due := min(claimWait, p.ttl) - time.Since(f.landed)
		switch {
		case f.landed.IsZero(), k.once && f.result.Outcome == store.Committed:
		case k.session == session && !f.landed.After(began) || due <= 0:
			p.unlist(f, k)
		default:
			f.expiry.Reset(due)
		}
	}
}

// unlist removes claims of a landed flight, and the flight with its last one.
func (p *pending) unlist(f *flight, keys ...claimKey) {
	for _, k := range keys {
		if p.claims[k.path][k] != f {
			continue
		}
		delete(p.claims[k.path], k)
		if len(p.claims[k.path]) == 0 {
			delete(p.claims, k.path)
		}
		f.listed--
		if f.listed == 0 {
			f.expiry.Stop()
			delete(p.flights, f)
			p.freeOps += len(f.keys)
		}
	}
}

// close lets no more flights start.
func (p *pending) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
}

// settled says that no flight is running, and that no resend is still to be expected.
func (p *pending) settled() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for f := range p.flights {
		if f.landed.IsZero() || time.Since(f.landed) < claimWait {
			return false
		}
	}
	return true
}
