package concern

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"geosync/internal/store"
	"geosync/policy/merge"
)

// committer commits every write, and counts them.
type committer struct {
	writes   int
	bypassed bool
}

func (c *committer) Write(_ context.Context, ops []store.Op) store.Result {
	c.writes++
	result := store.Result{Outcome: store.Committed}
	for range ops {
		if !c.bypassed {
			result.Seen = append(result.Seen, at(int64(c.writes)))
		}
	}
	return result
}

func (c *committer) Bypassed() bool { return c.bypassed }

func (c *committer) Latest(context.Context, string) ([]merge.Stamp, error) {
	return at(int64(c.writes)), nil
}

func TestAWriteWaitsForTheFastestPeerOrIsRefusedUnlogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inner := &committer{}
		w := NewWriter(inner, slog.New(slog.DiscardHandler), prometheus.NewRegistry())
		w.Set(Setup{Rules: rules(rule("acme", "1"))})
		expect := func(outcome store.Outcome, reason string, writes int, took time.Duration, paths ...string) {
			t.Helper()
			var ops []store.Op
			for _, path := range paths {
				ops = append(ops, store.Op{Path: path})
			}
			began := time.Now()
			if got := w.Write(t.Context(), ops); got.Outcome != outcome || !strings.Contains(got.Reason, reason) || inner.writes != writes || time.Since(began) != took {
				t.Fatalf("%v: %+v after %v, with %d logged", paths, got, time.Since(began), inner.writes)
			}
		}
		expect(store.Refused, "needs 1 peer in sync, and has 0", 0, startGrace, orders)
		expect(store.Refused, "needs 1 peer in sync", 0, 0, orders)
		expect(store.Split, "", 0, 0, policies+"other", orders)
		expect(store.Committed, "", 1, 0, policies+"other")
		inner.bypassed = true
		expect(store.Committed, "", 2, 0, orders)
		inner.bypassed = false

		w.update(func() {
			w.ledger.Add("east", nil, time.Now(), time.Now())
			w.ledger.Add("west", nil, time.Now(), time.Now())
			w.review(w.ledger)
		})
		time.AfterFunc(time.Second, func() { w.update(func() { w.ledger.Add("dr", changes(orders, 3), time.Time{}, time.Now()) }) })
		expect(store.Committed, "", 3, time.Second, orders)
		w.Set(Setup{Rules: rules(rule("acme", "1"))}) // a reload that changes nothing
		expect(store.InDoubt, "has not been seen on west or dr", 4, maxWait, orders)
		if w.Confirm(t.Context(), orders) == nil {
			t.Error("a repeat of the write in doubt is confirmed")
		}
	})
}
