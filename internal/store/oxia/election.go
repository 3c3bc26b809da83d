package oxia

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"geosync/internal/store"
	"geosync/internal/store/oxia/keys"
	"geosync/internal/store/oxia/wire"
	"geosync/internal/wait"
)

const (
	// electionPoll backs up the watch, which tells of a change in the election at once.
	electionPoll = time.Second
	// resignTime is how long a dead store may hold up a handover.
	resignTime = 500 * time.Millisecond
	// claimTime bounds each step of a campaign but its wait.
	claimTime = 15 * time.Second
)

var errWithdrawn = errors.New("it no longer stands in the election")

// candidates returns the leader's first. All lie on one shard, so that their versions order them.
func (s *Store) candidates(ctx context.Context) ([]keys.Found, error) {
	found, err := s.Children(ctx, store.ElectionPath(s.Cluster))
	slices.SortFunc(found, func(a, b keys.Found) int { return cmp.Compare(a.Version.GetId(), b.Version.GetId()) })
	return found, err
}

// Leader implements store.Store.
func (s *Store) Leader(ctx context.Context) ([]byte, error) {
	found, err := s.candidates(ctx)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, store.ErrNoLeader
	}
	return found[0].Value, nil
}

func (s *Store) withdraw(ctx context.Context, c keys.Found) error {
	call := &wire.Call{Method: wire.Write, Request: &wire.WriteRequest{Shard: &c.Shard, Deletes: []*wire.Delete{{Key: c.GetKey()}}}}
	s.Do(ctx, call)
	return call.Err
}

// DeposeAll implements store.Store.
func (s *Store) DeposeAll(ctx context.Context) error {
	found, err := s.candidates(ctx)
	for _, c := range slices.Backward(found) {
		if err == nil {
			err = s.withdraw(ctx, c)
		}
	}
	if err == nil {
		_, err = s.Claim(ctx, rand.Text(), func(context.Context) error { return nil })
	}
	return err
}

// candidate is one campaign. Its context ends with the reason why it no longer stands.
type candidate struct {
	store   *Store
	key     string
	session *wire.Session
	ctx     context.Context
	end     context.CancelCauseFunc
}

// replace ends the last campaign.
func (s *Store) replace(next *candidate) {
	s.mu.Lock()
	last := s.candidate
	s.candidate = next
	s.mu.Unlock()
	if last != nil {
		last.Resign()
	}
}

// Campaign implements store.Store. It fails once Oxia has been out of reach for a session timeout: call it again.
func (s *Store) Campaign(ctx context.Context, card []byte) (store.Lease, error) {
	c, err := wait.Within(ctx, claimTime, s.newCandidate)
	if err != nil {
		return nil, fmt.Errorf("stand for leader in Oxia: %w", err)
	}
	s.replace(c)
	ctx, release := wait.Either(ctx, c.ctx)
	defer release()
	claimed, err := c.win(ctx, card)
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
		c.Resign()
		return nil, fmt.Errorf("stand for leader in Oxia: %w", err)
	}
	return newLease(c, claimed), nil
}

func (s *Store) newCandidate(ctx context.Context) (*candidate, error) {
	if err := s.MakeHome(ctx); err != nil {
		return nil, err
	}
	if err := s.checkNamespace(ctx); err != nil {
		return nil, err
	}
	layout, err := s.Layout(ctx)
	if err != nil {
		return nil, err
	}
	timeout, shard := s.options.SessionTimeout, layout.Of(store.ElectionPath(s.Cluster))
	call := &wire.Call{Method: wire.OpenSession, Request: &wire.OpenRequest{Shard: shard, TimeoutMillis: uint32(timeout.Milliseconds()), Client: "geosync"}}
	s.Do(ctx, call)
	if call.Err != nil {
		return nil, call.Err
	}
	c := &candidate{store: s, key: store.ElectionPath(s.Cluster) + "/" + s.id + "-" + rand.Text()[:10], session: &wire.Session{Shard: shard, Id: wire.SessionOf(call)}}
	c.ctx, c.end = context.WithCancelCause(s.ctx)
	go c.keepAlive(timeout, c.session)
	return c, nil
}

// keepAlive ends the candidate once a session has ended, or may have.
func (c *candidate) keepAlive(timeout time.Duration, session *wire.Session) {
	const beatsPerTimeout = 5
	for heard := time.Now(); wait.Beat(c.ctx, timeout/beatsPerTimeout, nil); {
		sent, call := time.Now(), &wire.Call{Method: wire.KeepSession, Request: session}
		ctx, cancel := context.WithTimeout(c.ctx, 2*timeout/beatsPerTimeout)
		c.store.Do(ctx, call)
		cancel()
		if call.Err == nil {
			heard = sent
		} else if wire.IsNoSession(call.Err) || time.Since(heard) >= timeout {
			c.end(fmt.Errorf("its session with Oxia has ended: %w", call.Err))
		}
	}
}

func (c *candidate) win(ctx context.Context, card []byte) (*keys.Lease, error) {
	put := &wire.Put{Key: c.key, Value: card, Session: &c.session.Id, Partition: new(store.ElectionPath(c.store.Cluster))}
	call := &wire.Call{Method: wire.Write, Request: &wire.WriteRequest{Shard: &c.session.Shard, Puts: []*wire.Put{put}}}
	c.store.Do(ctx, call)
	if call.Err != nil {
		return nil, call.Err
	}
	if err := c.await(ctx, func(place int) bool { return place == 0 }); err != nil {
		return nil, err
	}
	return wait.Within(ctx, claimTime, func(ctx context.Context) (*keys.Lease, error) {
		return c.store.Claim(ctx, strings.ToLower(rand.Text()[:13]), c.leads)
	})
}

// await looks at the election until done says so, or the candidate is out of it. An outage is for keepAlive to judge.
func (c *candidate) await(ctx context.Context, done func(place int) bool) error {
	for {
		changed := c.store.watcher.nextElection()
		place, err := c.place(ctx)
		if errors.Is(err, errWithdrawn) || err == nil && done(place) {
			return err
		}
		if !wait.Beat(ctx, electionPoll, changed) {
			return context.Cause(ctx)
		}
	}
}

// place also withdraws what this process has left behind, which would stand until its session expired.
func (c *candidate) place(ctx context.Context) (int, error) {
	found, err := c.store.candidates(ctx)
	if err != nil {
		return 0, err
	}
	place := 0
	for _, other := range found {
		switch {
		case other.GetKey() == c.key:
			return place, nil
		case strings.Contains(other.GetKey(), c.store.id) && c.ctx.Err() == nil && c.store.withdraw(ctx, other) == nil:
		default:
			place++
		}
	}
	return 0, errWithdrawn
}

func (c *candidate) leads(ctx context.Context) error {
	place, err := c.place(ctx)
	if err == nil && place > 0 {
		return errWithdrawn
	}
	return err
}

// Resign implements that of store.Lease. The sessions of its creates stay, for the next leader to close.
func (c *candidate) Resign() {
	c.end(errWithdrawn)
	ctx, cancel := context.WithTimeout(c.store.ctx, resignTime)
	defer cancel()
	c.store.Do(ctx, &wire.Call{Method: wire.CloseSession, Request: c.session}) // if this fails, it expires
}
