package zookeeper

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"geosync/internal/store"
	"geosync/internal/store/zookeeper/wire"
)

const (
	// minRequestBytes is ZooKeeper's default jute.maxbuffer. Pulsar's scripts raise it to store.MaxCapacity.
	minRequestBytes = 0xfffff
	// headroom is what a multi needs beside its changes, such as the checkpoint.
	headroom = minRequestBytes - store.MinCapacity
	// capacityStep is how closely the limit is found.
	capacityStep = 16 << 10
	capacityLife = 10 * time.Minute
)

// requestLimit is the largest request that the servers take. They do not tell it, and
// answer a larger one by hanging up, which would leave a logged write in doubt for good.
type requestLimit struct {
	bytes atomic.Int64 // 0 until it is measured

	mu       sync.Mutex // held to measure
	measured atomic.Pointer[time.Time]
}

func (l *requestLimit) get() int { return max(int(l.bytes.Load()), minRequestBytes) }

// doubt has the limit measured again.
func (l *requestLimit) doubt() { l.measured.Store(nil) }

// Capacity implements store.Store.
func (s *Store) Capacity(ctx context.Context) (int, error) {
	l := &s.limit
	l.mu.Lock()
	defer l.mu.Unlock()
	if at := l.measured.Load(); at == nil || time.Since(*at) > capacityLife {
		bytes, err := largest(func(size int) (bool, error) { return s.takes(ctx, size) })
		if err != nil {
			return 0, fmt.Errorf("find out how large a write ZooKeeper takes: %w", err)
		}
		l.bytes.Store(int64(bytes))
		l.measured.Store(new(time.Now()))
	}
	return l.get() - headroom, nil
}

// largest tries the two usual limits first, since a server logs each refusal.
func largest(takes func(size int) (bool, error)) (int, error) {
	taken, refused := minRequestBytes, store.MaxCapacity+1
	for size := store.MaxCapacity; refused-taken > capacityStep; {
		ok, err := takes(size)
		switch {
		case err != nil:
			return 0, err
		case ok:
			taken = size
		default:
			refused = size
		}
		if size == store.MaxCapacity {
			size = minRequestBytes + capacityStep
		} else {
			size = (taken + refused) / 2
		}
	}
	return taken, nil
}

// takes sends a padded read on a session of its own. One hang-up may be chance, so it takes two.
func (s *Store) takes(ctx context.Context, size int) (bool, error) {
	const requestHeader = 8
	body := make([]byte, size-requestHeader)
	copy(body, wire.ReadRequest(wire.OpExists, "/").Body)
	for range 2 {
		session, err := s.options.Dialer.Open(ctx, wire.SessionOptions{Hosts: s.options.Hosts, Timeout: readTimeout})
		if err != nil {
			return false, err
		}
		_, err = session.Call(ctx, wire.OpExists, body)
		session.Close()
		if err == nil || ctx.Err() != nil {
			return err == nil, ctx.Err()
		}
	}
	return false, nil
}
