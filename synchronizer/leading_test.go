package synchronizer_test

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"geosync/internal/store"
	"geosync/policy/keyname"
	fed "geosync/synchronizer/federationtest"
)

func TestAWorkerRunsOnceForEachTermAndNeverTwiceAtOnce(t *testing.T) {
	inPair(t, 1, func(t *testing.T, f *fed.Federation, east, _ *fed.Cluster) {
		s := east.Leader()
		var brief, slow, running atomic.Int32
		s.Go(func(ctx context.Context) { s.WhileLeading(ctx, func(context.Context) { brief.Add(1) }) })
		s.Go(func(ctx context.Context) {
			s.WhileLeading(ctx, func(term context.Context) {
				slow.Add(1)
				if running.Add(1) > 1 {
					t.Error("two calls overlap")
				}
				<-term.Done()
				time.Sleep(2 * time.Second) // well into the next term
				running.Add(-1)
			})
		})
		for term := int32(1); term <= 3; term++ {
			east.Put("acme", tenant(fmt.Sprint(term)))
			time.Sleep(5 * time.Second)
			if brief.Load() != term || slow.Load() != term {
				t.Fatalf("after %d terms, the workers have run %d and %d times", term, brief.Load(), slow.Load())
			}
			s.LoseLease()
		}
	})
}

func TestAWorkerRunsOnlyOnTheLeaderAndEndsWithItsCaller(t *testing.T) {
	inPair(t, 2, func(t *testing.T, _ *fed.Federation, east, _ *fed.Cluster) {
		east.Standby().WhileLeading(within(t), func(context.Context) { t.Error("it ran on the standby") })
		ran := false
		east.Leader().WhileLeading(within(t), func(term context.Context) {
			<-term.Done()
			ran = true
		})
		if !ran {
			t.Error("it did not run on the leader")
		}
	})
}

func TestTheFeedMissesNoKeyAndRepeatsNoRecord(t *testing.T) {
	for name, pause := range map[string]time.Duration{"a prompt reader": 0, "a slow reader": 70 * time.Millisecond} {
		t.Run(name, func(t *testing.T) {
			inPair(t, 1, func(t *testing.T, f *fed.Federation, east, west *fed.Cluster) {
				east.Put("earlier", tenant("a"))
				s := east.Leader()
				after := s.Snapshot().Head().Seq
				var mu sync.Mutex
				yielded := map[string]string{}
				s.Go(func(ctx context.Context) {
					s.WhileLeading(ctx, func(term context.Context) {
						seqs := map[uint64]bool{}
						for r := range s.Committed(term, after) {
							key, doc := keyname.Of(r.Path), string(r.Entry.Doc)
							// A key's documents only ever sort later.
							if shown := east.Doc(key); shown < doc || seqs[r.Seq] {
								t.Errorf("record %d of %s came with %s while the store had %q; a repeat: %t", r.Seq, key, doc, shown, seqs[r.Seq])
							}
							seqs[r.Seq] = true
							mu.Lock()
							yielded[key] = doc
							mu.Unlock()
							time.Sleep(pause)
						}
					})
				})

				east.Slow(30 * time.Millisecond)
				want := map[string]string{}
				for round := range 8 {
					for i, c := range []*fed.Cluster{east, west, east, west, east} {
						key := fmt.Sprint("t", i)
						want[key] = tenant(fmt.Sprint(round))
						c.Put(key, want[key])
					}
				}
				f.Eventually(func() error {
					mu.Lock()
					defer mu.Unlock()
					if !maps.Equal(yielded, want) {
						return fmt.Errorf("the feed gave %v, want %v", yielded, want)
					}
					return nil
				})
			})
		})
	}
}

func TestTheFeedKeepsBackARecordThatIsLoggedAndNotYetApplied(t *testing.T) {
	inPair(t, 1, func(t *testing.T, f *fed.Federation, east, _ *fed.Cluster) {
		s := east.Leader()
		east.Put("first", tenant("a"))
		east.Put("second", tenant("a"))
		next, stop := iter.Pull(s.Committed(within(t), 0))
		defer stop()
		next()

		east.Trap(fed.BeforeApply, func(*fed.Sidecar) { time.Sleep(3 * time.Second) })
		go s.Write(within(t), []store.Op{east.PutOp("second", tenant("b"))})
		f.Await("the edit is logged", func() bool { return string(s.Record(keyname.Path("second")).Entry.Doc) == tenant("b") })
		if r, _ := next(); string(r.Entry.Doc) != tenant("b") || east.Doc("second") != tenant("b") {
			t.Errorf("the feed gave %s while the store had %s", r.Entry.Doc, east.Doc("second"))
		}
	})
}

func TestTheFeedYieldsNothingOnceItsTermHasEnded(t *testing.T) {
	inPair(t, 1, func(t *testing.T, _ *fed.Federation, east, _ *fed.Cluster) {
		s := east.Leader()
		wantOutcome(t, s.Write(within(t), []store.Op{east.PutOp("a", tenant("a")), east.PutOp("b", tenant("a"))}), store.Committed, "")
		ctx, cancel := context.WithCancel(t.Context())
		yielded := 0
		s.WhileLeading(ctx, func(term context.Context) {
			defer cancel()
			for range s.Committed(term, 0) {
				yielded++
				s.LoseLease()
				<-term.Done()
			}
		})
		if yielded != 1 {
			t.Errorf("it yielded %d records, want the one from before the end", yielded)
		}
	})
}

func TestReadingTheSwitchesDoesNotOutwaitItsCaller(t *testing.T) {
	inPair(t, 1, func(t *testing.T, _ *fed.Federation, east, _ *fed.Cluster) {
		s := east.Leader()
		s.Freeze()
		time.Sleep(time.Second) // the sidecar's own reading is stuck by now
		synctest.Wait()
		wantError(t, s.ReadSwitches(within(t)), "cannot read the switches in the store: context deadline exceeded")
	})
}
