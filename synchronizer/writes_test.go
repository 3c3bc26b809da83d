package synchronizer_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"geosync/internal/status"
	"geosync/internal/store"
	"geosync/policy/keyname"
	"geosync/synchronizer/causal"
	fed "geosync/synchronizer/federationtest"
	"geosync/synchronizer/memory"
)

// tenant returns a tenant's document with one role.
func tenant(role string) string { return fmt.Sprintf(`{"adminRoles":[%q]}`, role) }

// inPair runs a test on two linked clusters, of so many sidecars each.
func inPair(t *testing.T, sidecars int, test func(t *testing.T, f *fed.Federation, east, west *fed.Cluster)) {
	synctest.Test(t, func(t *testing.T) {
		f := fed.Start(t, fed.Options{Links: fed.Chain("east", "west"), Sidecars: sidecars})
		test(t, f, f.Cluster("east"), f.Cluster("west"))
	})
}

// within gives a client's call the time that a gateway would.
func within(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 15*time.Second)
	t.Cleanup(cancel)
	return ctx
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantOutcome(t *testing.T, result store.Result, want store.Outcome, reason string) {
	t.Helper()
	if result.Outcome != want || !strings.Contains(result.Reason, reason) {
		t.Fatalf("the write gave %+v, want outcome %d for %q", result, want, reason)
	}
}

func TestAWriteIsLoggedBeforeItIsStoredWhicheverSidecarTakesIt(t *testing.T) {
	inPair(t, 2, func(t *testing.T, _ *fed.Federation, east, west *fed.Cluster) {
		for key, s := range map[string]*fed.Sidecar{"by-leader": east.Leader(), "by-standby": east.Standby()} {
			logged := make(chan int, 1)
			east.Trap(fed.BeforeApply, func(*fed.Sidecar) { logged <- len(east.History(key)) })
			create := []store.Op{east.PutOp(key, tenant("a"))}
			wantOutcome(t, s.Write(within(t), create), store.Committed, "")
			if records := <-logged; records != 1 || east.Doc(key) != tenant("a") {
				t.Errorf("%s had %d records before its apply, and shows %q", key, records, east.Doc(key))
			}
			if again := s.Write(within(t), create); again.Verdict != store.AlreadyExists || len(east.History(key)) != 1 {
				t.Errorf("creating %s again gave %+v, and it has %d records", key, again, len(east.History(key)))
			}
			west.AwaitDoc(key, tenant("a"))
		}
	})
}

func TestAWriteCommitsOnceThroughAFailover(t *testing.T) {
	faults := map[fed.Fault]func(*fed.Sidecar){
		fed.Killed: (*fed.Sidecar).Kill, fed.Frozen: (*fed.Sidecar).Freeze, fed.LostLease: (*fed.Sidecar).LoseLease,
	}
	for fault, strike := range faults {
		for _, point := range []fed.Point{fed.BeforeAppend, fed.BeforeApply, fed.AfterApply} {
			t.Run(fmt.Sprint(fault, " ", point), func(t *testing.T) {
				inPair(t, 2, func(t *testing.T, f *fed.Federation, east, west *fed.Cluster) {
					old, standby := east.Leader(), east.Standby()
					east.Trap(point, strike)
					wantOutcome(t, standby.Write(within(t), []store.Op{east.PutOp("acme", tenant("a"))}), store.Committed, "")
					f.Await("the standby leads", func() bool { return standby.Status().Role == status.Leader })
					east.Put("acme", tenant("b"))

					old.Thaw() // with an append or an apply on its way
					f.AwaitHealth()
					west.AwaitDoc("acme", tenant("b"))
					if records := len(east.History("acme")); records != 2 || east.Doc("acme") != tenant("b") {
						t.Errorf("two writes left %d records and %q", records, east.Doc("acme"))
					}
				})
			})
		}
	}
}

func TestAWriteInDoubtIsFoundAgainAndNotRepeated(t *testing.T) {
	inPair(t, 2, func(t *testing.T, f *fed.Federation, east, _ *fed.Cluster) {
		for i, fault := range []fed.Fault{fed.TornAppend, fed.LostApply, fed.LostForward} {
			key, standby := fmt.Sprint("t", i), east.Standby()
			east.Arm(fault)
			wantOutcome(t, standby.Write(within(t), []store.Op{east.PutOp(key, tenant("a"))}), store.Committed, "")
			if records := len(east.History(key)); records != 1 || f.Fired(fault) != 1 {
				t.Errorf("%s struck %d times, and left %d records", fault, f.Fired(fault), records)
			}
			f.AwaitHealth()
		}
	})
}

func TestALeaderThatStopsHandsOverAtOnce(t *testing.T) {
	inPair(t, 2, func(t *testing.T, _ *fed.Federation, east, _ *fed.Cluster) {
		began := time.Now()
		east.Leader().Stop()
		east.Put("acme", tenant("a"))
		if took := time.Since(began); took > 200*time.Millisecond {
			t.Errorf("the next write committed after %v", took)
		}
	})
}

func TestALostLogRefusesWritesAndSaysWhatToDo(t *testing.T) {
	inPair(t, 2, func(t *testing.T, f *fed.Federation, east, _ *fed.Cluster) {
		east.Put("acme", tenant("a"))
		leader := east.Leader()
		east.Log.Do((*memory.Log).Delete)
		f.Await("the loss is reported", func() bool { return strings.Contains(leader.Status().Reason, "the log is lost") })
		for _, s := range east.Sidecars() {
			wantOutcome(t, s.Write(within(t), []store.Op{east.PutOp("acme", tenant("b"))}), store.Refused, "geosync log rebuild")
		}
		if got := east.Doc("acme"); got != tenant("a") {
			t.Errorf("the store shows %q", got)
		}
	})
}

func TestARestoredStoreCatchesUpWithItsLog(t *testing.T) {
	inPair(t, 1, func(_ *testing.T, _ *fed.Federation, east, _ *fed.Cluster) {
		east.Put("edited", tenant("a"))
		east.Put("deleted", tenant("a"))
		backup := east.Backup()
		east.Put("edited", tenant("b"))
		east.Delete("deleted")
		east.Restore(backup)
		east.AwaitDoc("edited", tenant("b"))
		east.AwaitDoc("deleted", "")
	})
}

func TestADirectWriteIsAdoptedEvenIfTheWatchMissedIt(t *testing.T) {
	inPair(t, 1, func(t *testing.T, _ *fed.Federation, east, west *fed.Cluster) {
		must(t, east.WriteDirectly(east.PutOp("seen", tenant("a"))))
		must(t, east.Leader().Wait(within(t), causal.Wait{Adopted: true}))
		if len(east.History("seen")) != 1 {
			t.Error("the wait ended before the write was logged")
		}

		resume := east.Leader().DropWatch()
		must(t, east.WriteDirectly(east.PutOp("missed", tenant("a"))))
		wantError(t, east.Leader().Wait(within(t), causal.Wait{Adopted: true}), "cannot watch its store")
		resume()
		west.AwaitDoc("missed", tenant("a"))
	})
}

func TestBypassedWritesAreJournaledAndMergedAfterwards(t *testing.T) {
	inPair(t, 2, func(t *testing.T, f *fed.Federation, east, west *fed.Cluster) {
		east.Put("edited", tenant("a"))
		east.Put("deleted", tenant("a"))
		west.AwaitDoc("deleted", tenant("a"))
		sidecars := east.Sidecars()
		switches := sidecars[0].Switches
		journaled := func() int {
			journal, err := switches.Journal(t.Context(), switches.Store)
			must(t, err)
			return len(journal)
		}
		must(t, switches.SetBypass(t.Context(), true))
		f.Await("both sidecars obey", func() bool { return sidecars[0].Status().Bypass && sidecars[1].Status().Bypass })

		appends := len(east.Appends())
		east.Put("edited", tenant("b"))
		east.Delete("deleted")
		west.Put("edited", `{"adminRoles":["a"],"allowedClusters":["west"]}`)
		time.Sleep(10 * time.Second)
		if got := len(east.Appends()) - appends; got != 0 || journaled() != 2 || east.Doc("edited") != tenant("b") {
			t.Fatalf("the bypass made %d appends and %d journal entries, and shows %q", got, journaled(), east.Doc("edited"))
		}

		must(t, switches.SetBypass(t.Context(), false))
		for _, c := range f.Clusters {
			c.AwaitDoc("edited", `{"adminRoles":["b"],"allowedClusters":["west"]}`)
			c.AwaitDoc("deleted", "")
		}
		f.Await("the journal is empty", func() bool { return journaled() == 0 })
	})
}

func TestALeaderThatHasNotHeardOfTheBypassLogsNoneOfItsWrites(t *testing.T) {
	inPair(t, 2, func(t *testing.T, f *fed.Federation, east, west *fed.Cluster) {
		east.Put("acme", tenant("a"))
		west.AwaitDoc("acme", tenant("a"))
		leader, standby := east.Leader(), east.Standby()
		tell := leader.HideLostLease()
		must(t, standby.Switches.SetBypass(t.Context(), true))
		must(t, standby.ReadSwitches(t.Context()))

		for _, role := range []string{"revoked", "a"} {
			wantOutcome(t, standby.Write(within(t), []store.Op{east.PutOp("acme", tenant(role))}), store.Committed, "")
			f.Await("the leader has tripped over the write", func() bool { return !leader.Status().Ready })
		}
		tell()
		must(t, standby.Switches.SetBypass(t.Context(), false))
		f.AwaitHealth()
		east.Put("later", tenant("a"))
		west.AwaitDoc("later", tenant("a"))
		for _, c := range f.Clusters {
			if got := c.Doc("acme"); got != tenant("a") {
				t.Errorf("%s has %s", c.Name, got)
			}
		}
	})
}

func TestASecondBypassCountsThoughTheFirstIsHalfLogged(t *testing.T) {
	docs := map[string]string{"none": "", "a": tenant("a"), "b": tenant("b"), "c": tenant("c")}
	for _, history := range []string{"a b a", "a b c", "a b none", "none b none", "none b a", "a none a"} {
		for _, point := range []fed.Point{fed.BeforeAppend, fed.BeforeApply} {
			t.Run(fmt.Sprint(history, " ", point), func(t *testing.T) {
				inPair(t, 2, func(t *testing.T, f *fed.Federation, east, west *fed.Cluster) {
					steps := strings.Fields(history)
					write := func(step string) {
						if step == "none" {
							east.Delete("acme")
						} else {
							east.Put("acme", docs[step])
						}
					}
					sidecars := east.Sidecars()
					switches := sidecars[0].Switches
					isBypassed := func() bool { return sidecars[0].Status().Bypass && sidecars[1].Status().Bypass }
					east.Put("earlier", tenant("a"))
					if steps[0] != "none" {
						write(steps[0])
					}
					f.AwaitHealth()
					must(t, switches.SetBypass(t.Context(), true))
					f.Await("both sidecars obey", isBypassed)
					write(steps[1])

					again := make(chan error, 1)
					east.Trap(point, func(*fed.Sidecar) { again <- switches.SetBypass(t.Context(), true) })
					must(t, switches.SetBypass(t.Context(), false))
					must(t, <-again)
					f.Await("both sidecars obey again", isBypassed)
					write(steps[2])

					must(t, switches.SetBypass(t.Context(), false))
					east.Put("later", tenant("a"))
					west.AwaitDoc("later", tenant("a"))
					f.AwaitHealth()
					for _, c := range f.Clusters {
						if got := c.Doc("acme"); got != docs[steps[2]] {
							t.Errorf("%s has %q", c.Name, got)
						}
					}
				})
			})
		}
	}
}

func TestExclusiveWorkHasTheLeaseAndNoTerm(t *testing.T) {
	inPair(t, 2, func(t *testing.T, _ *fed.Federation, east, _ *fed.Cluster) {
		leader, standby := east.Leader(), east.Standby()
		err := standby.Exclusively(within(t), func(store.Lease) error { return errors.New("it ran on a standby") })
		wantError(t, err, "not elected in time")

		results := make(chan store.Result, 1)
		err = leader.Exclusively(within(t), func(lease store.Lease) error {
			go func() { results <- standby.Write(within(t), []store.Op{east.PutOp("acme", tenant("a"))}) }()
			time.Sleep(3 * time.Second)
			if east.Node(keyname.Path("acme")).Exists {
				return errors.New("a write committed meanwhile")
			}
			checkpoint, err := lease.Checkpoint(t.Context())
			if err == nil {
				_, err = lease.Apply(t.Context(), nil, checkpoint)
			}
			return errors.Join(err, errOfWork)
		})
		if err == nil || err.Error() != errOfWork.Error() {
			t.Errorf("the work gave %v, want only its own error", err)
		}
		wantOutcome(t, <-results, store.Committed, "")
	})
}

var errOfWork = errors.New("the work's own error")

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("the error is %v, want %q", err, text)
	}
}

func TestAnUnprovenWriteWaitsForNoLeader(t *testing.T) {
	inPair(t, 2, func(t *testing.T, _ *fed.Federation, east, _ *fed.Cluster) {
		unproven := func(key string) []store.Op {
			op := east.PutOp(key, tenant("a"))
			op.Unproven = true
			return []store.Op{op}
		}
		east.Put("first", tenant("a"))
		leader, standby := east.Leader(), east.Standby()
		wantOutcome(t, leader.Write(within(t), unproven("second")), store.Committed, "")
		wantOutcome(t, standby.Write(within(t), unproven("third")), store.Committed, "")
		must(t, leader.Switches.SetBypass(t.Context(), true))
		must(t, standby.ReadSwitches(t.Context()))
		wantOutcome(t, standby.Write(within(t), unproven("fourth")), store.Unproven, "")
		if doc := east.Doc("fourth"); doc != "" {
			t.Errorf("the bypass took it: %s", doc)
		}
	})
}
