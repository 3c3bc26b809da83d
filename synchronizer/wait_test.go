package synchronizer_test

import (
	"testing"
	"testing/synctest"
	"time"

	"geosync/cluster"
	"geosync/internal/store"
	"geosync/policy/hold"
	"geosync/policy/keyname"
	"geosync/synchronizer/causal"
	fed "geosync/synchronizer/federationtest"
)

func waitFor(key string, written store.Result) causal.Wait {
	return causal.Wait{Token: new(causal.NewToken("east", keyname.Path(key), written.Seen[0])), Sources: []string{"east"}}
}

func TestAWaitEndsOnlyOnceTheWriteShows(t *testing.T) {
	for name, ask := range map[string]func(store.Result) causal.Wait{
		"by its token":  func(written store.Result) causal.Wait { return waitFor("acme", written) },
		"by its source": func(store.Result) causal.Wait { return causal.Wait{Sources: []string{"east"}} },
	} {
		t.Run(name, func(t *testing.T) {
			inPair(t, 2, func(t *testing.T, _ *fed.Federation, east, west *fed.Cluster) {
				leader, standby := west.Leader(), west.Standby()
				west.Isolate()
				wait := ask(east.Put("acme", tenant("a")))
				for _, s := range west.Sidecars() {
					wantError(t, s.Wait(within(t), wait), "timed out: link east:west is down")
				}

				// The wait outlasts its leader.
				west.Slow(100 * time.Millisecond)
				time.AfterFunc(time.Second, leader.Kill)
				time.AfterFunc(2*time.Second, west.Reconnect)
				must(t, standby.Wait(within(t), wait))
				if got := west.Doc("acme"); got != tenant("a") {
					t.Errorf("after the wait, west shows %q", got)
				}
			})
		})
	}
}

func TestAWaitThatNeedsAnOperatorFailsAtOnce(t *testing.T) {
	inPair(t, 2, func(t *testing.T, f *fed.Federation, east, west *fed.Cluster) {
		east.Put("acme", `{"allowedClusters":["east","west"]}`)
		east.Put("acme/orders", `{"replication_clusters":["east","west"]}`)
		west.AwaitDoc("acme/orders", east.Doc("acme/orders"))
		left := east.Put("acme/orders", `{"replication_clusters":["east"]}`)
		west.AwaitHold("acme/orders", hold.Leave)
		must(t, west.Leader().Switches.SetPaused(t.Context(), "east", true))
		must(t, west.Leader().ReadSwitches(t.Context()))

		standby, began := west.Standby(), time.Now()
		wantError(t, standby.Wait(within(t), waitFor("acme/orders", left)), "held: west has the write")
		wantError(t, standby.Wait(within(t), causal.Wait{Sources: []string{"east"}}), "link east:west is paused")
		must(t, standby.Wait(within(t), causal.Wait{IfHealthy: true}))
		if took := time.Since(began); took > time.Second {
			t.Errorf("the answers took %v", took)
		}
	})
}

func TestAWriteWithAConcernIsAcknowledgedOnlyOnceItsPeersHaveIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		concerns := []cluster.Concern{{Namespaces: []string{"bank"}, Peers: cluster.AllConcern}}
		f := fed.Start(t, fed.Options{Links: fed.Chain("east", "hub", "west"), Sidecars: 2, Concerns: concerns})
		east, west := f.Cluster("east"), f.Cluster("west")
		standby := east.Standby()
		write := func(op store.Op) store.Result { return standby.Write(within(t), []store.Op{op}) }
		inSync := func() bool { return len(standby.Status().Warnings) == 0 }
		f.Await("the peers are in sync", inSync)

		west.Slow(100 * time.Millisecond)
		wantOutcome(t, write(east.PutOp("bank", tenant("a"))), store.Committed, "")
		if len(west.History("bank")) != 1 {
			t.Fatal("the write was acknowledged before west had logged it")
		}

		west.Isolate()
		wantOutcome(t, write(east.PutOp("bank", tenant("b"))), store.InDoubt, "written here and will replicate")
		wantOutcome(t, write(east.PutOp("bank", tenant("c"))), store.Refused, "west")
		wantOutcome(t, write(east.PutOp("shop", tenant("a"))), store.Committed, "")
		west.Reconnect()
		west.AwaitDoc("bank", tenant("b"))
		f.Await("the peers are in sync again", inSync)

		// A broker takes "not found" for a delete that succeeded, so that waits too.
		west.Isolate()
		first := make(chan store.Result)
		go func() { first <- write(fed.DeleteOp("bank")) }()
		east.AwaitDoc("bank", "")
		wantOutcome(t, write(fed.DeleteOp("bank")), store.InDoubt, "west")
		wantOutcome(t, <-first, store.InDoubt, "west")
	})
}
