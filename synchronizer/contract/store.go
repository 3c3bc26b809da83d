package contract

import (
	"context"
	"testing"

	"geosync/internal/store"
)

// StoreFixture is one store, with nothing under /admin and no checkpoint.
type StoreFixture struct {
	// Open returns one more sidecar's connection, which ends with the test.
	Open func() store.Store
	// Put writes past geosync: it sets a znode, or creates it under a parent that exists.
	Put func(path string, data []byte)
	// Expire ends the leader's lease without its help.
	Expire func()
}

// Store checks the promises of store.Store, with a new fixture for each case in turn.
func Store(t *testing.T, factory func(*testing.T) StoreFixture) {
	for _, c := range []struct {
		name string
		run  func(storeCase)
	}{
		{"one candidate leads at a time", storeCase.election},
		{"a campaign withdraws the one before", storeCase.leftovers},
		{"a deposed lease changes nothing", storeCase.deposed},
		{"all candidates can be deposed", storeCase.deposeAll},
		{"a write with no lease needs its guard", storeCase.guarded},
		{"the watch reports a gap, and then each change", storeCase.watch},
		{"the checkpoint outlives its lease", storeCase.checkpoint},
		{"each write makes a version", storeCase.versions},
		{"a conflict changes only what it reports", storeCase.conflicts},
		{"a change that lands without its checkpoint leaves a trace", storeCase.landings},
		{"missing ancestors are made", storeCase.containers},
		{"List stops at its depth", storeCase.list},
		{"a scan finds keys at every depth", storeCase.documents},
		{"the largest Apply fits", storeCase.largest},
	} {
		t.Run(c.name, func(t *testing.T) {
			fixture := factory(t)
			c.run(storeCase{t, within(t, patience), fixture})
		})
	}
}

type storeCase struct {
	t   *testing.T
	ctx context.Context
	StoreFixture
}

func (c storeCase) lead(s store.Store, card string) store.Lease {
	c.t.Helper()
	lease, err := s.Campaign(c.ctx, []byte(card))
	must(c.t, err)
	return lease
}

func (c storeCase) leaderIs(s store.Store, want string) {
	c.t.Helper()
	card, err := s.Leader(c.ctx)
	must(c.t, err)
	equal(c.t, "the leader", string(card), want)
}

func (c storeCase) checkpointIs(lease store.Lease, want []byte) {
	c.t.Helper()
	got, err := lease.Checkpoint(c.ctx)
	must(c.t, err)
	equal(c.t, "the checkpoint", got, want)
}

// ended waits for Lost, and sees that the lease is refused from then on.
func (c storeCase) ended(lease store.Lease) {
	c.t.Helper()
	select {
	case <-lease.Lost():
	case <-c.ctx.Done():
		c.t.Fatal("Lost did not close")
	}
	_, err := lease.Apply(c.ctx, []store.Op{create("/admin/late/child", "x")}, []byte("late"))
	wantError(c.t, "Apply after the lease ended", err, store.ErrDeposed)
}

func (c storeCase) election() {
	a, b, quitter := c.Open(), c.Open(), c.Open()
	must(c.t, a.Ping(c.ctx))
	_, err := a.Leader(c.ctx)
	wantError(c.t, "Leader before any campaign", err, store.ErrNoLeader)

	first := c.lead(a, "a")
	_, err = quitter.Campaign(within(c.t, moment), []byte("quitter"))
	wantError(c.t, "Campaign beside a leader", err, context.DeadlineExceeded)
	var second store.Lease
	won := make(chan error, 1)
	go func() {
		var err error
		second, err = b.Campaign(c.ctx, []byte("b"))
		won <- err
	}()
	select {
	case err := <-won:
		c.t.Fatalf("a second campaign ended, with the error %v", err)
	case <-first.Lost():
		c.t.Fatal("the leader lost to a later candidate")
	case <-within(c.t, moment).Done():
	}
	c.leaderIs(b, "a")

	first.Resign()
	must(c.t, <-won)
	c.ended(first)
	c.leaderIs(a, "b")
	second.Resign()
	c.lead(quitter, "back")
	c.leaderIs(a, "back")
}

func (c storeCase) leftovers() {
	s := c.Open()
	forgotten := c.lead(s, "old")
	lease := c.lead(s, "new")
	c.ended(forgotten)
	forgotten.Resign()
	c.leaderIs(s, "new")
	c.apply(lease)
}

func (c storeCase) deposed() {
	s := c.Open()
	old := c.lead(s, "old")
	c.apply(old, create("/admin/a", "old"))
	c.Expire()
	if _, err := old.Apply(c.ctx, []store.Op{set("/admin/a", "late", store.AnyVersion)}, []byte("late")); err == nil {
		c.t.Fatal("an expired lease wrote")
	}
	successor := c.lead(c.Open(), "new")
	c.ended(old)
	equal(c.t, "data", string(c.read(successor, "/admin/a").Data), "old")
	equal(c.t, "an ancestor exists", c.read(successor, "/admin/late").Exists, false)
	c.checkpointIs(successor, []byte("applied"))
	successor.Resign()
	c.apply(c.lead(s, "old again"))
}

func (c storeCase) checkpoint() {
	lease := c.lead(c.Open(), "a")
	c.checkpointIs(lease, nil)
	for _, checkpoint := range []string{"1", "2"} {
		stats, err := lease.Apply(c.ctx, nil, []byte(checkpoint))
		must(c.t, err)
		equal(c.t, "stats of no changes", len(stats), 0)
		c.checkpointIs(lease, []byte(checkpoint))
	}
	lease.Resign()
	c.checkpointIs(c.lead(c.Open(), "b"), []byte("2"))
}
