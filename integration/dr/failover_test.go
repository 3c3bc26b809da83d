//go:build integration

package dr_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/dr/failover"
	"geosync/internal/status"
)

// The steps share their clusters, which are slow to boot. Only the last does lasting harm.
func TestFailoversAndDrills(t *testing.T) {
	w := newWorld(t, "east <-> west")
	w.start(t)
	w.populate(t)
	sent(t, "manual", w.east, w.Clusters...)

	expect.Step(t, "check names each blocker and leaves no topic", w.checkNamesBlockers)
	if expect.Slow {
		expect.Step(t, "a collected partition blocks only where clients fail", w.collectedPartition)
	}
	expect.Step(t, "drills over a two-way link", w.drills)
	w.produce(t, w.east)
	if expect.Slow {
		expect.Step(t, "both sides decide and one wins", w.bothSidesDecide)
		expect.Step(t, "one cut-off observer moves nobody", w.oneObserverMovesNobody)
	}
	expect.Step(t, "only east's broker dies", w.brokerDies)
}

func checks(r failover.Readiness) (names []string) {
	for _, b := range r.Blockers {
		names = append(names, b.Check)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func (w world) checkNamesBlockers(t *testing.T) {
	expect.Call(t, w.east, http.MethodPost, "namespaces/acme/manual/dispatchRate", `{"dispatchThrottlingRateInMsg":1000,"ratePeriodInSecond":1}`)
	expect.Answers(t, w.west, "namespaces/acme/manual", `"dispatchThrottlingRateInMsg":1000`)
	r := runJSON[failover.Readiness](t, w, 1, "failover check west --group manual")
	if want := []string{"cluster-records", "namespace-lists", "rate-limits", "tenant-list"}; !slices.Equal(checks(r), want) || r.Active != "east" {
		t.Errorf("got %v with the clients on %q, want %v", checks(r), r.Active, want)
	}
	var topics []string
	lab.Must(t, w.west.Admin.Call(t.Context(), http.MethodGet, "/admin/v2/persistent/geosync/wal", nil, &topics))
	if slices.ContainsFunc(topics, func(topic string) bool { return strings.Contains(topic, "_check") }) {
		t.Errorf("left behind: %v", topics)
	}
	w.register(t)
	expect.Says(t, w.run(t, 0, "failover to west --group manual --dry-run"), "east -> west", "acme/manual", "Nothing was changed")
	expect.Says(t, w.run(t, 0, "get acme --cluster west --output json"), `"allowedClusters":["east"]`)
	sent(t, "manual", w.east, w.west)
}

// collectedPartition deletes one as a broker does once it is idle.
func (w world) collectedPartition(t *testing.T) {
	const topic, creation = "persistent/acme/manual/idle", "namespaces/acme/manual/autoTopicCreation"
	expect.Call(t, w.east, http.MethodPost, creation, `{"allowAutoTopicCreation":false}`)
	expect.Call(t, w.east, http.MethodPut, topic+"/partitions", 2)
	expect.Call(t, w.east, http.MethodDelete, topic+"-partition-1", nil)
	result, err := w.Run(t.Context(), "failover", "check", "east", "--group", "manual")
	lab.Must(t, err)
	expect.Says(t, result.Stdout, "has 1 of its 2 partitions")
	isBlocked := strings.Contains(result.Stdout, "create-missed-partitions")
	client := expect.Client(t, w.east)
	producer, err := client.CreateProducer(pulsar.ProducerOptions{Topic: "persistent://acme/manual/idle-partition-1"})
	if isBlocked != (err != nil) {
		t.Errorf("a producer gets %v, and the check says:\n%s", err, result.Stdout)
	}
	if err == nil {
		producer.Close()
	}
	// The topic stays, since the drills need the one delete that west's brake allows.
	expect.Call(t, w.east, http.MethodPost, topic+"/createMissedPartitions", nil)
	expect.Call(t, w.east, http.MethodDelete, creation, nil)
	expect.Quiet(t, w.east, w.west)
}

func (w world) bothSidesDecide(t *testing.T) {
	receives(t, w.east, "voted")
	w.Cut("east", "west")
	w.Cut("east", "dr")
	w.decide(t, "voted", "west", "east")
	sent(t, "voted", w.west, w.west, w.dr)
	refuses(t, w.east, "voted", http.StatusServiceUnavailable) // or it would call the clients back
	w.decide(t, "voted", "east", "west", "dr")
	sent(t, "voted", w.east, w.east)
	lab.Must(t, w.Heal("east", "west"))
	sent(t, "voted", w.east, w.Clusters...)
	for _, c := range w.Clusters {
		state(t, c, "voted", "the loser is reported", func(f status.Failover) bool { return len(f.Overruled) == 1 && f.Overruled[0].Cluster == "west" })
	}
	expect.Quiet(t, w.east, w.west)
	expect.Says(t, w.run(t, 1, "status"), "the decision for west", "lost to one made apart") // dr has no leader
	expect.Says(t, w.run(t, 0, "conflicts --cluster west"), "/geosync-failover/voted")
	expect.Says(t, w.run(t, 1, "delete /geosync-failover/voted --cluster west --yes"), "steers clients")
	w.decide(t, "voted", "east")
	state(t, w.west, "voted", "a new decision clears the report", func(f status.Failover) bool { return len(f.Overruled) == 0 })
}

// dr is still cut off from east, and from nothing else.
func (w world) oneObserverMovesNobody(t *testing.T) {
	w.configure(t, "automatic: true, holdDown: 1s")
	w.outvoted(t, "dr")
	lab.Must(t, w.Heal("east", "dr"))
	state(t, w.west, "voted", "nobody votes east down", func(f status.Failover) bool { return len(f.Down["east"]) == 0 })
	w.Cut("east", "west") // west is the observer that could act
	w.outvoted(t, "west")
	lab.Must(t, w.Heal("east", "west"))
	expect.Quiet(t, w.east, w.west)
}

// outvoted sees every sidecar stay with east while one cluster votes it down.
func (w world) outvoted(t *testing.T, observer string) {
	t.Helper()
	state(t, w.west, "voted", observer+" alone votes east down", func(f status.Failover) bool { return slices.Equal(f.Down["east"], []string{observer}) })
	for end := time.Now().Add(debate); time.Now().Before(end); time.Sleep(200 * time.Millisecond) {
		for _, c := range w.Clusters {
			if url, err := ask(t, c, "voted"); url != w.east.ServiceURL() {
				t.Fatalf("%s answers %q, %v", c.Name, url, err)
			}
		}
	}
	receives(t, w.east, "voted")
}

// The applications ask east's sidecar, which can log nothing.
func (w world) brokerDies(t *testing.T) {
	receives(t, w.east, "manual")
	receives(t, w.east, "voted")
	w.configure(t, "automatic: true, holdDown: 1s")
	for _, c := range w.Clusters {
		state(t, c, "voted", "the group is automatic", func(f status.Failover) bool { return f.Automatic })
	}
	w.east.Brokers[0].Kill()
	killed := time.Now()
	moved := runJSON[failover.Moved](t, w, 0, "failover to west --group manual --yes")
	if len(moved.Unconfirmed) > 0 || len(moved.Behind) != 1 || moved.Behind[0].Seconds == nil || moved.Behind[0].CurrentAsOf.After(killed) {
		t.Errorf("killed at %s: %+v", killed, moved)
	}
	t.Log("the command ended after", time.Since(killed))
	receives(t, w.west, "manual")
	t.Log("by hand after", time.Since(killed))
	sent(t, "voted", w.west, w.Clusters...)
	receives(t, w.west, "voted")
	t.Log("by vote after", time.Since(killed))
	state(t, w.east, "voted", "the move was automatic", func(f status.Failover) bool { return f.Decision.Automatic })
	expect.Says(t, w.run(t, 1, "failover to east --group manual --yes"), "cannot produce and consume, so nobody was moved")
	sent(t, "manual", w.west, w.Clusters...)
	_, metrics, err := w.east.Sidecars[0].API.Do(t.Context(), http.MethodGet, "/metrics", nil)
	lab.Must(t, err)
	expect.Says(t, string(metrics), `geosync_failover_active{group="manual"} 1`)
}
