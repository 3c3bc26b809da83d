//go:build integration && slow

package adapters

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"geosync/integration/internal/lab"
	"geosync/wal"
)

const moment = 200 * time.Millisecond

func TestReadingThroughUnloadsAndCutsLosesNothing(t *testing.T) {
	const keys = 3000
	withoutLog(t)
	ctx, l := within(t, patience), openRouted(t)
	w := acquire(t, openLog(t), true)
	lab.Must(t, w.Append(ctx, numbered(keys, "old")))
	compact(t)
	lab.Must(t, w.Append(ctx, numbered(keys/2, "new")))
	want := toHead(t, l, wal.Position{})

	var got []wal.Message
	var from wal.Position
	faults, interruptions := 0, 0
	for len(got) < len(want) {
		r, err := l.Read(ctx, from)
		lab.Must(t, err)
		for len(got) < len(want) {
			m, err := r.Next(ctx)
			if err != nil {
				lab.Must(t, ctx.Err())
				interruptions++
				break
			}
			if m.Position != want[len(got)].Position {
				t.Fatalf("message %d is at %v, want %v", len(got), m.Position, want[len(got)].Position)
			}
			got = append(got, m)
			from = m.Position
			from.Slot++
			if len(got)%700 != 0 {
				continue
			}
			faults++
			if faults%2 == 0 {
				route.Brokers[0].Cut()
				lab.Must(t, route.Brokers[0].Heal())
			} else {
				lab.Must(t, eastAdmin().UnloadLog(ctx))
			}
		}
		r.Close()
	}
	if interruptions == 0 {
		t.Fatalf("none of %d faults interrupted the reader", faults)
	}
}

func TestAppendRidesOutUnloads(t *testing.T) {
	withoutLog(t)
	ctx, l := within(t, patience), openLog(t)
	w := acquire(t, l, true)
	unloaded := make(chan error, 1)
	groups := 0
	for range 3 {
		go func() { unloaded <- eastAdmin().UnloadLog(ctx) }()
		for last := false; !last; groups++ {
			last = len(unloaded) > 0
			lab.Must(t, w.Append(ctx, numbered(100, fmt.Sprint(groups))))
		}
		lab.Must(t, <-unloaded)
	}
	// A repeat may come within its group, but never after the next has begun.
	var values []string
	stored := map[string]bool{}
	for i := range groups {
		values = append(values, fmt.Sprint(i))
	}
	all := toHead(t, l, wal.Position{})
	for _, m := range all {
		stored[m.Key+"="+string(m.Payload)] = true
	}
	if got := "[" + payloads(all) + "]"; got != fmt.Sprint(values) || len(stored) != 100*groups {
		t.Fatalf("of %d groups the log holds %d messages, in the groups %s", groups, len(stored), got)
	}
}

func TestSilencedHoldersAreEvictedForGood(t *testing.T) {
	withoutLog(t)
	ctx, l := within(t, patience), openLog(t)
	old := acquire(t, openRouted(t), true)
	lab.Must(t, old.Append(ctx, numbered(1, "old")))
	lab.Must(t, route.Brokers[0].Blackhole())
	late := make(chan error, 1)
	go func() { late <- old.Append(ctx, numbered(10, "late")) }()

	successor := acquire(t, l, false)
	lab.Must(t, successor.Append(ctx, numbered(1, "new")))
	successor.Close()
	lab.Must(t, route.Brokers[0].Heal())
	if err := <-late; err == nil || ctx.Err() != nil {
		t.Fatalf("the evicted holder got %v", err)
	}
	if got := payloads(toHead(t, l, wal.Position{})); got != "old new" {
		t.Fatalf("the log holds %s", got)
	}
}

func TestCallsIntoSilenceEndAndLeaveNothing(t *testing.T) {
	withoutLog(t)
	ctx, l := within(t, patience), openRouted(t)
	w := acquire(t, l, true)
	r, err := l.Read(ctx, wal.Position{})
	lab.Must(t, err)
	lab.Must(t, route.Brokers[0].Blackhole())

	_, headErr := r.Head(within(t, moment))
	_, readErr := l.Read(within(t, moment), wal.Position{})
	_, acquireErr := l.Acquire(within(t, moment), false)
	for _, err := range []error{w.Append(within(t, moment), numbered(2000, "in doubt")), headErr, readErr, acquireErr} {
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a call into silence got %v", err)
		}
	}
	if _, err := r.Next(ctx); err == nil || ctx.Err() != nil {
		t.Fatalf("an idle reader in silence got %v", err)
	}
	lab.Must(t, route.Brokers[0].Heal())
	lab.Must(t, acquire(t, l, false).Append(ctx, numbered(1, "healed")))
	if got := payloads(toHead(t, l, wal.Position{})); got != "healed" && got != "in doubt healed" {
		t.Fatalf("the log holds %s", got)
	}
}

func TestAbandonedAcquireLeavesNoProducer(t *testing.T) {
	withoutLog(t)
	l := openRouted(t)
	acquire(t, l, true).Close()
	route.Brokers[0].SetDelay(moment)
	defer route.Brokers[0].SetDelay(0)
	if _, err := l.Acquire(within(t, moment), false); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v", err)
	}
	awaitNoGoroutine(t, "pulsar-client-go") // while the log is still open
	var stats struct{ Publishers []any }
	rest(t, "GET", logPath+"/stats", nil, &stats)
	if len(stats.Publishers) > 0 {
		t.Fatalf("the log has the producers %v", stats.Publishers)
	}
}

func TestUnreachableBrokerIsNotAMissingLog(t *testing.T) {
	withoutLog(t)
	l := openRouted(t)
	route.Brokers[0].Cut()
	ctx := within(t, patience)
	if _, err := l.Acquire(ctx, false); err == nil || errors.Is(err, wal.ErrNoLog) || ctx.Err() != nil {
		t.Fatalf("got %v", err)
	}
}
