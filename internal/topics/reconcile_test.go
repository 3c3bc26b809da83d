package topics_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"geosync/internal/pulsar/admin/admintest"
	"geosync/policy/hold"
	"geosync/policy/keyname"
	"geosync/synchronizer/core"
	fed "geosync/synchronizer/federationtest"
)

const (
	orders   = "acme/orders"
	inOrders = "persistent://acme/orders/"
	invoices = inOrders + "invoices"

	servedByBoth  = `{"replication_clusters":["east"],"allowed_clusters":["east","west"]}`
	geoReplicated = `{"replication_clusters":["east","west"]}`
	// ample is longer than any pause of the reconciler or the hold rules.
	ample = 40 * time.Second
)

// pair is two clusters with a namespace. East writes, and west follows.
type pair struct {
	*fed.Federation
	t          *testing.T
	east, west *fed.Cluster
	broker     *admintest.Broker // of west
}

func inPair(t *testing.T, namespace string, test func(*testing.T, pair)) {
	synctest.Test(t, func(t *testing.T) {
		f := fed.Start(t, fed.Options{Links: fed.Chain("east", "west")})
		p := pair{f, t, f.Cluster("east"), f.Cluster("west"), f.Cluster("west").Broker}
		p.east.Put("acme", `{"allowedClusters":["east","west"]}`)
		p.east.Put(orders, namespace)
		p.west.AwaitDoc(orders, namespace)
		test(t, p)
	})
}

func partitions(count int) string { return fmt.Sprintf(`{"partitions":%d}`, count) }

func partition(index int) string { return fmt.Sprint(invoices, "-partition-", index) }

// partitioned makes invoices on east, and waits for its partitions on west.
func (p pair) partitioned(count int) {
	p.t.Helper()
	p.east.Put(invoices, partitions(count))
	p.awaitPartitions(count)
}

func (p pair) awaitPartitions(count int) {
	p.t.Helper()
	p.Await(fmt.Sprint("west has ", count, " partitions and no job"), func() bool {
		return len(p.broker.Topics(invoices+"-")) == count && !p.west.Leader().Reconciler.Busy("acme")
	})
}

func (p pair) wantTopics(want ...string) {
	p.t.Helper()
	if got := p.broker.Topics(inOrders); !slices.Equal(got, want) {
		p.t.Fatalf("west has the topics %q, want %q; it deleted %+v", got, want, p.broker.Deletions())
	}
}

func (p pair) wantLeftovers(want ...string) {
	p.t.Helper()
	if got := p.broker.Leftovers(); !slices.Equal(got, want) {
		p.t.Errorf("west keeps %q, want %q", got, want)
	}
}

func (p pair) wantNoForce() {
	p.t.Helper()
	for _, deletion := range p.broker.Deletions() {
		if deletion.Forced || deletion.InUse {
			p.t.Errorf("a sweep deleted %+v", deletion)
		}
	}
}

func (p pair) approveDelete(key string) {
	p.t.Helper()
	p.west.AwaitHold(key, hold.Delete)
	p.west.Decide(key, core.Approve)
}

func (p pair) warnings() string { return strings.Join(p.west.Leader().Status().Warnings, "\n") }

// onFirst runs a function while west's broker has the first request of a kind in hand.
func (p pair) onFirst(method, suffix string, meanwhile func()) {
	var once sync.Once
	ran := make(chan struct{})
	arrived := make(chan struct{})
	p.broker.Intercept(func(r *http.Request) int {
		if r.Method == method && strings.HasSuffix(r.URL.Path, suffix) {
			once.Do(func() { close(arrived) })
			<-ran
		}
		return 0
	})
	defer close(ran)
	select {
	case <-arrived:
		meanwhile()
	case <-time.After(ample):
		p.t.Fatalf("west's broker got no %s of %s", method, suffix)
	}
}

func TestPartitionsAndSubscriptionsFollowAPeersTopic(t *testing.T) {
	inPair(t, servedByBoth, func(t *testing.T, p pair) {
		p.partitioned(2)
		p.broker.Put(partition(0), admintest.Topic{Subscriptions: []string{"billing"}})
		p.partitioned(3)
		if added, _ := p.broker.Topic(partition(2)); !slices.Equal(added.Subscriptions, []string{"billing"}) {
			t.Errorf("the new partition is %+v", added)
		}
		if got := p.east.Broker.Topics(inOrders); len(got) > 0 {
			t.Errorf("east made %q, which is the work of the broker that wrote the count", got)
		}
		p.east.Leader().Reconciler.Adopt(keyname.At(keyname.Path(invoices)))
		p.Await("east has made the adopted partitions", func() bool { return len(p.east.Broker.Topics(inOrders)) == 3 })
	})
}

func TestPartitionsComeOnceTheNamespaceListsTheCluster(t *testing.T) {
	inPair(t, `{"replication_clusters":["east"]}`, func(_ *testing.T, p pair) {
		p.east.Put(invoices, partitions(2))
		time.Sleep(ample)
		p.wantTopics()
		p.east.Put(orders, servedByBoth)
		p.awaitPartitions(2)
	})
}

func TestANewLeaderMakesThePartitionsThatTheLastOneDidNot(t *testing.T) {
	inPair(t, servedByBoth, func(_ *testing.T, p pair) {
		p.broker.Intercept(refusing("createMissedPartitions", new(atomic.Int32)))
		p.east.Put(invoices, partitions(2))
		p.west.AwaitDoc(invoices, partitions(2))
		p.west.Leader().Stop()
		p.broker.Intercept(nil)
		p.wantTopics()
		p.west.StartSidecar()
		p.awaitPartitions(2)
	})
}

func TestPartitionsDoNotHideAPlainTopic(t *testing.T) {
	inPair(t, servedByBoth, func(_ *testing.T, p pair) {
		p.broker.Put(invoices, admintest.Topic{Messages: 1})
		p.east.Put(invoices, partitions(2))
		p.west.AwaitHold(invoices, hold.Shadow)
		time.Sleep(ample)
		p.wantTopics(invoices)
	})
}

func TestPartitionsThatADeleteOvertookAreTakenBackUpToOneInUse(t *testing.T) {
	inPair(t, servedByBoth, func(_ *testing.T, p pair) {
		p.east.Put(invoices, partitions(2))
		p.onFirst(http.MethodPost, "createMissedPartitions", func() {
			p.west.Delete(invoices)
			// As a broker would that had read the count already.
			p.broker.Put(partition(0), admintest.Topic{})
			p.broker.Put(partition(1), admintest.Topic{Messages: 1})
		})
		time.Sleep(ample)
		p.wantTopics(partition(1))
		p.wantNoForce()
	})
}

func refusing(suffix string, count *atomic.Int32) func(*http.Request) int {
	return func(r *http.Request) int {
		if r.Method == http.MethodGet || !strings.HasSuffix(r.URL.Path, suffix) {
			return 0
		}
		count.Add(1)
		return http.StatusInternalServerError
	}
}

func TestAFailureIsRetriedWithPausesAndWarnedOfWhileItLasts(t *testing.T) {
	for _, job := range []struct {
		route, warning string
		start          func(pair)
		partitions     int
	}{
		{"createMissedPartitions", "cannot create the partitions of " + invoices, func(p pair) { p.east.Put(invoices, partitions(2)) }, 2},
		{"-partition-0", "cannot delete the topics of " + invoices, func(p pair) { p.east.Delete(invoices) }, 0},
	} {
		t.Run(job.route, func(t *testing.T) {
			inPair(t, servedByBoth, func(t *testing.T, p pair) {
				p.partitioned(1)
				var tries atomic.Int32
				p.broker.Intercept(refusing(job.route, &tries))
				job.start(p)
				time.Sleep(10 * time.Second)
				if got := p.warnings(); got != "" {
					t.Errorf("a brief failure is warned of: %s", got)
				}
				time.Sleep(10 * time.Second)
				if got := p.warnings(); !strings.Contains(got, job.warning) || !strings.Contains(got, "HTTP 500") {
					t.Errorf("the warnings are %q, want %q and the cause", got, job.warning)
				}
				if n := tries.Load(); n < 3 || n > 20 {
					t.Errorf("it tried %d times in 20 s", n)
				}
				p.broker.Intercept(nil)
				p.awaitPartitions(job.partitions)
				p.Await("the warning has gone", func() bool { return p.warnings() == "" })
			})
		})
	}
}

func TestASweepDeletesUnusedTopicsWithoutForce(t *testing.T) {
	inPair(t, servedByBoth, func(_ *testing.T, p pair) {
		p.partitioned(2)
		p.broker.Put(partition(0), admintest.Topic{})
		p.broker.Put(inOrders+"plain", admintest.Topic{})
		p.east.Delete(invoices)
		p.west.AwaitDoc(invoices, "")
		p.wantTopics(inOrders + "plain")
		p.wantLeftovers("bundles of "+orders, "policies of "+inOrders+"plain", "schema of "+inOrders+"plain")

		p.east.Delete(orders)
		p.west.AwaitDoc(orders, "")
		p.wantTopics()
		p.wantLeftovers()
		p.wantNoForce()
	})
}

func TestASweepForcesOnlyWhatGeoReplicationNeedsForced(t *testing.T) {
	inPair(t, geoReplicated, func(t *testing.T, p pair) {
		p.partitioned(2)
		p.east.Delete(invoices)
		// A message comes between the refusal and the second try.
		p.onFirst(http.MethodDelete, "-partition-1", func() { p.broker.Put(partition(1), admintest.Topic{Messages: 1}) })
		p.west.AwaitHold(invoices, hold.Delete)
		if got, want := p.broker.Deletions(), []admintest.Deletion{{Name: partition(0), Forced: true}}; !slices.Equal(got, want) {
			t.Errorf("west deleted %+v, want %+v", got, want)
		}
	})
}

var uses = map[string]admintest.Topic{
	"a message": {Messages: 1}, "a subscription": {Subscriptions: []string{"billing"}}, "a producer": {Connected: true},
}

func TestAPeersDeleteOfATopicInUseIsHeld(t *testing.T) {
	for name, use := range uses {
		t.Run(name, func(t *testing.T) {
			inPair(t, servedByBoth, func(_ *testing.T, p pair) {
				p.partitioned(2)
				p.broker.Put(partition(1), use)
				p.east.Delete(invoices, orders)
				p.west.AwaitHold(invoices, hold.Delete)
				time.Sleep(ample)
				p.wantTopics(partition(0), partition(1))
			})
		})
	}
}

func TestASweepSparesATopicThatComesIntoUseMeanwhile(t *testing.T) {
	for name, use := range uses {
		t.Run(name, func(t *testing.T) {
			inPair(t, servedByBoth, func(_ *testing.T, p pair) {
				p.partitioned(2)
				p.east.Delete(invoices)
				p.onFirst(http.MethodDelete, "-partition-0", func() { p.broker.Put(partition(1), use) })
				p.west.AwaitHold(invoices, hold.Delete)
				p.wantTopics(partition(1))
				p.wantNoForce()
			})
		})
	}
}

// The unload would drop a non-persistent topic, and the broker would then find the namespace empty.
func TestASweepDoesNotUnloadANamespaceThatAClientHasComeTo(t *testing.T) {
	inPair(t, servedByBoth, func(t *testing.T, p pair) {
		p.broker.Put(inOrders+"plain", admintest.Topic{})
		p.broker.Intercept(func(r *http.Request) int {
			if strings.HasSuffix(r.URL.Path, "/plain/schema") {
				time.AfterFunc(500*time.Millisecond, func() { p.broker.Put(inOrders+"late", admintest.Topic{Connected: true}) })
			} else if strings.HasSuffix(r.URL.Path, "/unload") {
				t.Error("it was unloaded")
			}
			return 0
		})
		p.east.Delete(orders)
		p.west.AwaitHold(orders, hold.Delete)
		p.wantTopics(inOrders + "late")
	})
}

func TestNothingIsDeletedWhileTheBrokerCannotSayWhatIsInUse(t *testing.T) {
	inPair(t, servedByBoth, func(_ *testing.T, p pair) {
		p.partitioned(1)
		p.broker.Intercept(func(r *http.Request) int {
			if strings.HasSuffix(r.URL.Path, "/internal-info") {
				return http.StatusInternalServerError
			}
			return 0
		})
		p.east.Delete(invoices)
		time.Sleep(ample)
		p.west.AwaitHold(invoices, hold.Delete)
		p.wantTopics(partition(0))
		p.broker.Intercept(nil)
		p.west.AwaitDoc(invoices, "")
		p.wantTopics()
	})
}

func TestAnApprovedDeleteClearsEverythingThoughClientsReconnect(t *testing.T) {
	inPair(t, geoReplicated, func(t *testing.T, p pair) {
		busy := admintest.Topic{Messages: 1, Subscriptions: []string{"billing"}, Connected: true, Reconnects: true}
		p.partitioned(2)
		p.broker.Put(partition(0), busy)
		p.broker.Put(inOrders+"plain", busy)
		p.east.Put("acme/other", geoReplicated)
		p.broker.Put("persistent://acme/other/plain", busy)
		p.west.Isolate()
		p.west.Put(inOrders+"unknown-to-east", partitions(1))
		p.broker.Put(inOrders+"unknown-to-east-partition-0", busy)
		p.east.Delete(invoices, orders)
		p.west.Reconnect()

		p.approveDelete(orders)
		for _, key := range []string{invoices, inOrders + "unknown-to-east", orders} {
			p.west.AwaitDoc(key, "")
		}
		p.wantTopics()
		p.wantLeftovers("bundles of acme/other", "policies of persistent://acme/other/plain", "schema of persistent://acme/other/plain")
		if other, _ := p.broker.Topic("persistent://acme/other/plain"); other.Messages != 1 {
			t.Errorf("another namespace's topic is now %+v", other)
		}
	})
}

func TestTheSchemaOfASystemTopicThatWasNeverListedGoesToo(t *testing.T) {
	inPair(t, servedByBoth, func(t *testing.T, p pair) {
		p.broker.Put(inOrders+"plain", admintest.Topic{Messages: 1})
		p.east.Delete(orders)
		var sweptLast atomic.Bool
		p.broker.Intercept(func(r *http.Request) int {
			if r.Method == http.MethodDelete {
				sweptLast.Store(strings.HasSuffix(r.URL.Path, "/__change_events/schema"))
			}
			return 0
		})
		p.approveDelete(orders)
		p.west.AwaitDoc(orders, "")
		p.Await("its schema is deleted after the namespace", sweptLast.Load)
	})
}

func TestThatSchemaGoesThoughTheNamespacesDeleteSeemedToFail(t *testing.T) {
	inPair(t, servedByBoth, func(_ *testing.T, p pair) {
		p.broker.Put(inOrders+"plain", admintest.Topic{Messages: 1})
		p.east.Delete(orders)
		var isGone, swept atomic.Bool
		p.broker.Intercept(func(r *http.Request) int {
			if r.Method == http.MethodDelete && strings.HasSuffix(r.URL.Path, "/namespaces/"+orders) {
				p.west.Delete(orders)
				isGone.Store(true)
				return http.StatusGatewayTimeout
			}
			if isGone.Load() && strings.HasSuffix(r.URL.Path, "/__change_events/schema") {
				swept.Store(true)
			}
			return 0
		})
		p.approveDelete(orders)
		p.Await("its schema is deleted after the namespace", swept.Load)
	})
}

func TestANamespaceIsNotUnloadedWhileItsReaderOfPoliciesStarts(t *testing.T) {
	inPair(t, servedByBoth, func(t *testing.T, p pair) {
		p.broker.Put(inOrders+"plain", admintest.Topic{Messages: 1})
		p.east.Delete(orders)
		var loadedAt time.Time
		gaps := make(chan time.Duration, 1)
		p.broker.Intercept(func(r *http.Request) int {
			if strings.HasSuffix(r.URL.Path, "/plain/schema") {
				loadedAt = time.Now()
			} else if strings.HasSuffix(r.URL.Path, "/unload") && !loadedAt.IsZero() {
				gaps <- time.Since(loadedAt)
			}
			return 0
		})
		p.approveDelete(orders)
		if gap := <-gaps; gap < time.Second {
			t.Errorf("it was unloaded %s after a call that loads a bundle", gap)
		}
	})
}

func TestANamespaceGoesThoughItsTopicIsMadeAgainAfterEveryDelete(t *testing.T) {
	inPair(t, servedByBoth, func(t *testing.T, p pair) {
		p.broker.Put(inOrders+"plain", admintest.Topic{Messages: 1})
		p.east.Delete(orders)
		p.broker.Intercept(func(r *http.Request) int {
			if r.Method == http.MethodDelete && strings.HasSuffix(r.URL.Path, "/plain") {
				time.AfterFunc(50*time.Millisecond, func() { p.broker.Put(inOrders+"plain", admintest.Topic{}) })
			}
			return 0
		})
		p.approveDelete(orders)
		p.west.AwaitDoc(orders, "")
	})
}

func TestNothingIsDeletedOnceTheSidecarHasStoppedLeading(t *testing.T) {
	inPair(t, servedByBoth, func(t *testing.T, p pair) {
		p.partitioned(3)
		p.broker.Put(partition(2), admintest.Topic{Messages: 1})
		p.east.Delete(invoices)
		p.approveDelete(invoices)
		leader := p.west.Leader()
		p.onFirst(http.MethodDelete, "-partition-0", func() {
			if err := leader.Switches.SetBypass(t.Context(), true); err != nil {
				t.Fatal(err)
			}
			p.Await("the term has ended", func() bool { return leader.Status().Bypass })
		})
		time.Sleep(ample)
		p.wantTopics(partition(1), partition(2))

		if err := leader.Switches.SetBypass(t.Context(), false); err != nil {
			t.Fatal(err)
		}
		p.west.AwaitDoc(invoices, "")
		p.wantTopics()
	})
}

func TestNothingIsDeletedOnceTheHoldHasMovedOn(t *testing.T) {
	inPair(t, servedByBoth, func(_ *testing.T, p pair) {
		p.partitioned(3)
		p.broker.Put(partition(2), admintest.Topic{Messages: 1})
		p.east.Delete(invoices)
		p.approveDelete(invoices)
		p.onFirst(http.MethodDelete, "-partition-0", func() {
			p.west.Delete(invoices)
			p.west.Put(invoices, partitions(3))
			p.west.AwaitHold(invoices, "")
			p.broker.Put(partition(1), admintest.Topic{Messages: 1})
		})
		time.Sleep(ample)
		p.wantTopics(partition(1), partition(2))
	})
}

func TestARejectedDeleteBringsTheTopicBackToThePeer(t *testing.T) {
	inPair(t, servedByBoth, func(_ *testing.T, p pair) {
		p.partitioned(2)
		p.broker.Put(partition(0), admintest.Topic{Messages: 1})
		p.east.Delete(invoices)
		p.west.AwaitHold(invoices, hold.Delete)
		p.west.Decide(invoices, core.Reject)
		p.Await("east has the partitions", func() bool { return len(p.east.Broker.Topics(inOrders)) == 2 })
		p.wantTopics(partition(0), partition(1))
	})
}

func TestANamespaceThatNeedsMoreBookiesIsWarnedOf(t *testing.T) {
	inPair(t, servedByBoth, func(_ *testing.T, p pair) {
		p.west.Put("acme/wide", `{"replication_clusters":["west"],"persistence":{"bookkeeperEnsemble":5}}`)
		p.Await("it is warned of", func() bool { return strings.Contains(p.warnings(), "acme/wide: its persistence needs 5 bookies") })
		p.west.Delete("acme/wide")
		p.Await("the warning has gone", func() bool { return p.warnings() == "" })
	})
}
