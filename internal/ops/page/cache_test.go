package page

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// takes runs under synctest's clock.
func (w *world) takes(t *testing.T, want time.Duration, parts ...string) {
	t.Helper()
	began := time.Now()
	has(t, w.read(true), parts...)
	if took := time.Since(began); took != want {
		t.Errorf("the view took %v, want %v", took, want)
	}
}

func TestASidecarThatHangsDelaysOneView(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld("east", "west")
		w.takes(t, 0, "Healthy")
		w.hanging.Store("status west", true)
		time.Sleep(5 * time.Second)
		w.takes(t, 2*time.Second, "west ✕ unreachable", "east ✓ healthy")
		time.Sleep(5 * time.Second)
		w.takes(t, 250*time.Millisecond, "west ✕ unreachable", "east ✓ healthy")
		w.takes(t, 0, "west ✕ unreachable")
		w.hanging.Clear()
		time.Sleep(5 * time.Second)
		w.takes(t, 0, "Healthy")
	})
}

func TestASlowListIsNotAwaitedAndAnOutdatedOneIsNotShown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld("east", "west")
		w.hold("west", "first")
		w.takes(t, 0, "first")
		time.Sleep(2 * time.Second)
		w.hold("west", "second")
		w.takes(t, 0, "second")
		time.Sleep(2 * time.Second)
		w.hanging.Store("list west", true)
		w.hold("west", "third")
		w.takes(t, time.Second, "3 holds on west · cannot be listed here: no answer yet")
		w.takes(t, 0, "3 holds on west")
		time.Sleep(listPace.timeout)
	})
}

func TestViewersShareTheirCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld("east", "west", "dr")
		w.hold("west", "acme")
		w.hanging.Store("status dr", true)
		var viewers sync.WaitGroup
		for range 50 {
			viewers.Go(func() { has(t, w.read(true), "approve acme") })
		}
		viewers.Wait()
		time.Sleep(time.Hour)
		if statuses, lists := w.statusCalls.Load(), w.listCalls.Load(); statuses != 3 || lists != 1 {
			t.Errorf("50 viewers made %d calls for a status and %d for a list, want 3 and 1", statuses, lists)
		}
	})
}
