package synchronizer_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"geosync/cluster"
	"geosync/internal/status"
	"geosync/internal/store"
	"geosync/policy/keyname"
	fed "geosync/synchronizer/federationtest"
	"geosync/synchronizer/memory"
	"geosync/wal"
)

func awaitLink(f *fed.Federation, from string, to *fed.Cluster, state status.LinkState) {
	f.Eventually(func() error {
		if link := to.Leader().Link(from); link.State != state {
			return fmt.Errorf("the link is %+v, want it %s", link, state)
		}
		return nil
	})
}

// staysAway fails if a key comes, though it has had ample time.
func staysAway(t *testing.T, c *fed.Cluster, key string) {
	t.Helper()
	time.Sleep(10 * time.Second)
	if doc := c.Doc(key); doc != "" {
		t.Fatalf("%s shows %s as %s", c.Name, key, doc)
	}
}

func TestAPeerCatchesUpFromACompactedLogInFullBatches(t *testing.T) {
	const keys, fullBatch = 1300, 500 // a fold is packed from 1,024 keys on
	synctest.Test(t, func(t *testing.T) {
		f := fed.Start(t, fed.Options{Links: cluster.Graph{{From: "east", To: "west"}}})
		east, west := f.Cluster("east"), f.Cluster("west")
		west.Isolate()
		var clients sync.WaitGroup
		for first := range 10 {
			var ops []store.Op
			for i := first; i < keys; i += 10 {
				ops = append(ops, east.PutOp(fmt.Sprint("t", i), tenant(fmt.Sprint(i))))
			}
			clients.Go(func() { east.Write(t.Context(), ops) })
		}
		clients.Wait()
		east.Put("t0", tenant("later"))
		east.Delete("t1")
		if removed := east.Compact(); removed != 2 {
			t.Fatalf("compaction removed %d messages", removed)
		}
		awaitLink(f, "east", west, status.Down)

		west.Reconnect()
		awaitLink(f, "east", west, status.Up)
		for i := range keys {
			if key := fmt.Sprint("t", i); west.Doc(key) != east.Doc(key) {
				t.Fatalf("west shows %s as %q, and east as %q", key, west.Doc(key), east.Doc(key))
			}
		}
		largest := slices.MaxFunc(west.Appends(), func(a, b []wal.Message) int { return len(a) - len(b) })
		if len(largest) != fullBatch || len(west.History("t0")) != 1 {
			t.Errorf("the largest batch has %d records, and the edited key %d", len(largest), len(west.History("t0")))
		}

		// A new sidecar folds the log afresh, and finds the store as that says.
		west.Leader().Stop()
		appends := len(west.Appends())
		west.StartSidecar()
		f.AwaitHealth()
		last := fmt.Sprint("t", keys-1)
		if doc := west.Leader().Record(keyname.Path(last)).Entry.Doc; string(doc) != east.Doc(last) {
			t.Errorf("the packed fold has %s as %q", last, doc)
		}
		time.Sleep(time.Second)
		if got := len(west.Appends()) - appends; got != 1 {
			t.Errorf("the new term made %d appends, want its barrier alone", got)
		}
	})
}

func TestChangesAreRelayedRoundARingAndThenStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := fed.Start(t, fed.Options{Links: cluster.Graph{{From: "a", To: "b"}, {From: "b", To: "c"}, {From: "c", To: "d"}, {From: "d", To: "a"}}})
		f.Cluster("b").Put("acme", tenant("a"))
		f.Cluster("a").AwaitDoc("acme", tenant("a"))
		time.Sleep(10 * time.Second)
		for _, c := range f.Clusters {
			if records := len(c.History("acme")); records != 1 {
				t.Errorf("%s logged the write %d times", c.Name, records)
			}
		}
	})
}

func TestAReloadChangesFiltersAndLinks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := fed.Start(t, fed.Options{Links: cluster.Graph{{From: "east", To: "west", Filter: cluster.Filter{Exclude: []string{"private"}}}}})
		east, west := f.Cluster("east"), f.Cluster("west")
		east.Put("private", tenant("a"))
		east.Put("acme", tenant("a"))
		west.AwaitDoc("acme", tenant("a"))
		staysAway(t, west, "private")

		open := cluster.Graph{{From: "east", To: "west"}}
		west.Leader().Reload(open)
		west.AwaitDoc("private", tenant("a"))

		west.Leader().Reload(nil)
		east.Put("later", tenant("a"))
		staysAway(t, west, "later")
		west.Leader().Reload(open)
		west.AwaitDoc("later", tenant("a"))
	})
}

func TestAPausedLinkStaysPausedThroughAFailover(t *testing.T) {
	inPair(t, 2, func(t *testing.T, f *fed.Federation, east, west *fed.Cluster) {
		switches := west.Standby().Switches
		must(t, switches.SetPaused(t.Context(), "east", true))
		awaitLink(f, "east", west, status.Paused)
		east.Put("acme", tenant("a"))
		west.Leader().Kill()
		staysAway(t, west, "acme")

		must(t, switches.SetPaused(t.Context(), "east", false))
		west.AwaitDoc("acme", tenant("a"))
	})
}

func TestAnExcludedTenantComesOnceItsTimeIsUp(t *testing.T) {
	inPair(t, 1, func(t *testing.T, _ *fed.Federation, east, west *fed.Cluster) {
		west.Leader().Exclude("east", "drill", time.Now().Add(15*time.Second))
		east.Put("drill", tenant("a"))
		east.Put("acme", tenant("a"))
		west.AwaitDoc("acme", tenant("a"))
		staysAway(t, west, "drill")
		west.AwaitDoc("drill", tenant("a"))
	})
}

func TestNoLinkRunsUntilTheBrokersHaveAnswered(t *testing.T) {
	inPair(t, 1, func(t *testing.T, _ *fed.Federation, east, west *fed.Cluster) {
		west.Leader().Stop()
		west.Broker.Intercept(func(*http.Request) int { return http.StatusInternalServerError })
		west.StartSidecar()
		east.Put("acme", tenant("a"))
		staysAway(t, west, "acme")
		if link := west.Leader().Link("east"); !strings.Contains(link.Error, "cannot learn the brokers' releases") {
			t.Errorf("the link is %+v", link)
		}
		west.Broker.Intercept(nil)
		west.AwaitDoc("acme", tenant("a"))
	})
}

// appendBehind stops a cluster's only sidecar, and appends to its log as another program would.
func appendBehind(t *testing.T, c *fed.Cluster, message func(last *fed.Sidecar) wal.Message) {
	last := c.Leader()
	last.Stop()
	writer, err := c.Log.Acquire(context.Background(), false)
	must(t, err)
	defer writer.Close()
	must(t, writer.Append(t.Context(), []wal.Message{message(last)}))
}

func TestAPeersRecordOfAnUnknownKindDoesNotStopTheLink(t *testing.T) {
	const later = "/admin/later-kind/x"
	inPair(t, 1, func(t *testing.T, f *fed.Federation, east, west *fed.Cluster) {
		east.Put("before", tenant("a"))
		appendBehind(t, east, func(last *fed.Sidecar) wal.Message {
			fold := last.Snapshot()
			record := wal.Record{Header: fold.Head(), Path: later, Entry: fold.Get(keyname.Path("before")).Entry}
			record.Seq++
			record.Checksum = fold.Checksum(record.Checksum, later, record.Seq)
			return record.Encode()
		})
		east.StartSidecar()
		east.Put("after", tenant("a"))
		west.AwaitDoc("after", tenant("a"))
		f.AwaitHealth()
		if east.Node(later).Exists || west.Node(later).Exists {
			t.Error("the record was applied")
		}
	})
}

func TestAMessageThatIsNoRecordStopsTheLinkAndSaysWhy(t *testing.T) {
	inPair(t, 1, func(t *testing.T, f *fed.Federation, east, west *fed.Cluster) {
		appendBehind(t, east, func(*fed.Sidecar) wal.Message { return wal.Message{Key: "greeting", Payload: []byte("hello")} })
		awaitLink(f, "east", west, status.Stopped)
		if link := west.Leader().Link("east"); !strings.Contains(link.Error, "not written by geosync") {
			t.Errorf("the link is %+v", link)
		}
		west.Put("acme", tenant("a"))
	})
}

func TestALinkStaysStoppedUntilItsSourceIsMended(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := fed.Start(t, fed.Options{Links: cluster.Graph{{From: "east", To: "west"}}})
		east, west := f.Cluster("east"), f.Cluster("west")
		west.Isolate()
		awaitLink(f, "east", west, status.Down)
		east.Put("dropped", tenant("a"))
		east.Put("kept", tenant("b"))
		dropped := keyname.Path("dropped")
		east.Log.Do(func(l *memory.Log) { l.Drop(dropped) })
		west.Slow(200 * time.Millisecond)
		west.Reconnect()
		awaitLink(f, "east", west, status.Stopped)
		for range 3 * time.Minute / (50 * time.Millisecond) { // through two reads from the start
			time.Sleep(50 * time.Millisecond)
			if link := west.Leader().Link("east"); link.State != status.Stopped || link.Error != cluster.ErrHoled.Error() {
				t.Fatalf("the link is %+v", link)
			}
		}
		staysAway(t, west, "kept")
		log := east.Leader().Status().Log
		if err := east.Leader().Mend(t.Context(), log.ID, log.Sequence, []string{dropped}); err != nil {
			t.Fatal(err)
		}
		west.AwaitDoc("dropped", tenant("a"))
		west.AwaitDoc("kept", tenant("b"))
		awaitLink(f, "east", west, status.Up)
	})
}
