package failover

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"geosync/cluster"
	"geosync/configs"
	"geosync/internal/status"
	"geosync/policy"
	"geosync/policy/keyname"
)

func TestAdmitOnlyAdds(t *testing.T) {
	for _, c := range []struct{ key, before, after string }{
		{"acme", `{"adminRoles":["a"],"allowedClusters":["east"]}`, `{"adminRoles":["a"],"allowedClusters":["east","west"]}`},
		{"acme", `{"allowedClusters":["west"]}`, ""},
		{"acme/a", `{"replication_clusters":["east","dr"],"x":1}`, `{"allowed_clusters":["dr","east","west"],"replication_clusters":["east","dr"],"x":1}`},
		{"acme/a", `{"replication_clusters":["east"],"allowed_clusters":["east","dr"]}`, `{"replication_clusters":["east"],"allowed_clusters":["east","dr","west"]}`},
		{"acme/a", `{"replication_clusters":["east","west"],"allowed_clusters":["east"]}`, `{"replication_clusters":["east","west"],"allowed_clusters":["east","west"]}`},
		{"acme/a", `{"replication_clusters":["east","west"]}`, ""},
		{"acme/a", `{"replication_clusters":["east"],"allowed_clusters":["east","west"]}`, ""},
		{"acme/a", `not JSON`, ""},
	} {
		key, _ := keyname.Parse(c.key)
		if got := admit(key, []byte(c.before), "west"); (got == nil) != (c.after == "") || got != nil && len(key.Settings(got).Diff(key.Settings([]byte(c.after)))) > 0 {
			t.Errorf("%s became %s, want %s", c.before, got, c.after)
		}
	}
}

func TestAGroupWithNoNamespacesHasThoseOfItsClusters(t *testing.T) {
	for _, c := range []struct {
		group, globs, namespace, on string
		want                        bool
	}{
		{"g", "", "acme/a", "east", true}, {"g", "", "acme/a", "dr", false}, {"g", "", "geosync-drill-1/a", "east", false},
		{"geosync-drill-1", "", "acme/a", "east", false}, {"g", "acme", "acme/a", "dr", true}, {"g", "acme/b*", "acme/a", "east", false},
	} {
		key, _ := keyname.Parse(c.namespace)
		g := configs.Group{Name: c.group, Clusters: []string{"east", "west"}, Namespaces: strings.Fields(c.globs)}
		if g.Covers(key, policy.Lists{Replication: []string{c.on}}) != c.want {
			t.Errorf("%+v", c)
		}
	}
}

func TestEachFaultIsOneBlockerWithAFix(t *testing.T) {
	const topic = "persistent://acme/a/t"
	cfg, g := file(t, "namespaces: [acme/*]", "east", "west")
	stock := func(cluster string) inventory {
		return inventory{
			Cluster: cluster, Records: []string{"east", "west"}, Tenants: map[string][]string{"acme": {"east", "west"}}, Holds: map[string]string{}, Bookies: 2,
			Namespaces: []namespace{{
				Name: "acme/a", Replication: []string{"east"}, Allowed: []string{"east", "west"}, RateLimits: map[string][]string{}, Ensemble: 2,
				Partitions: map[string]int{topic: 2}, Topics: map[string][]string{topic + "-partition-0": {"s"}, topic + "-partition-1": {"s"}},
			}},
		}
	}
	var leader status.Sidecar
	var east, west inventory
	var ns *namespace
	// retained has west keep an hour and 1000 bytes of a backlog on east.
	retained := func(age time.Duration, bytes int64) {
		ns.Mirror.Loose = []loose{{Topic: topic, Name: "s", RetainSeconds: 3600, RetainBytes: 1000}}
		east.Namespaces[0].Backlogs = []status.Backlog{{Topic: topic, Subscription: "s", Bytes: bytes, Oldest: time.Now().Add(-age)}}
	}
	for _, c := range []struct {
		want  string
		fault func()
	}{
		{"", func() {}},
		{"", func() { west.noteHolds(g.Namespaces, map[string]string{"/admin/policies/other/a": "delete"}) }},
		{"holds", func() { west.noteHolds(g.Namespaces, map[string]string{"/admin/policies/acme/unshown": "parent"}) }},
		{"holds", func() { west.noteHolds(g.Namespaces, map[string]string{"/admin/policies/acme": "delete"}) }},
		{"probe", func() { west.ProbeError = "no bookies" }},
		{"log", func() { leader.Ready = false }},
		{"lag", func() { leader.Links[0].CurrentAsOf = leader.Time.Add(-time.Minute) }},
		{"lag", func() { leader.Links[0].CurrentAsOf = time.Time{} }},
		{"lag", func() { leader.Links[0].State = status.Paused }},
		{"cluster-records", func() { west.Records = []string{"west"} }},
		{"cluster-records", func() { east.Records = []string{"east"} }},
		{"tenant-list", func() { west.Tenants["acme"] = []string{"east"} }},
		{"namespace-lists", func() { ns.Allowed = nil }},
		{"namespaces", func() { east.Namespaces[0].Name = "acme/b" }},
		{"namespaces", func() { east.Namespaces, west.Namespaces = nil, nil }},
		{"migrated", func() { ns.Migrated = true }},
		{"bookies", func() { ns.Ensemble = 3 }},
		{"rate-limits", func() { ns.RateLimits["topicDispatchRate"] = []string{"east"} }},
		{"", func() { ns.RateLimits["topicDispatchRate"] = []string{"east", "west"} }},
		{"partitions", func() { ns.Partitions[topic], east.Namespaces[0].Partitions[topic] = 3, 3 }},
		{"partitions", func() { east.Namespaces[0].Partitions[topic] = 3 }},
		{"partitions", func() { // a consumer would miss what the new partition takes
			ns.Partitions[topic], east.Namespaces[0].Partitions[topic], west.MakesPartitions = 3, 3, true
		}},
		{"partitions", func() { ns.Topics, east.Namespaces[0].Topics = nil, nil }},
		{"", func() { ns.Topics, east.Namespaces[0].Topics, west.MakesPartitions = nil, nil, true }},
		{"subscriptions", func() { ns.Topics[topic+"-partition-1"] = nil }},
		{"topics", func() { ns.Error = "HTTP 500" }},
		{"schemas", func() { west.Holds["schemas:"+topic] = "schema" }},
		{"mirror", func() { ns.Mirror.Failures = []string{"cannot mirror t"} }},
		{"mirror", func() { east.Namespaces[0].Mirror.Failures = []string{"cannot mirror t"} }},
		{"mirror", func() { east.Namespaces[0].Mirror.Unchecked = true }},
		{"mirror", func() { ns.Mirror.Pending, ns.Mirror.LagSeconds = 1, 11 }},
		{"", func() { ns.Mirror.Pending, ns.Mirror.LagSeconds = 1, 1 }},
		{"new-topics", func() { ns.Replication, west.CreatesRemotely = ns.Allowed, true }},
		{"", func() { west.CreatesRemotely, west.UnloadsUnlisted = true, true }},
		{"unloads", func() {
			ns.Replication, west.Records, west.UnloadsUnlisted = []string{"east", "dr"}, append(west.Records, "dr"), true
		}},
		{"positions", func() {
			ns.Mirror.Loose = []loose{{Topic: topic + "-partition-0", Name: "s"}, {Topic: topic + "-partition-1", Name: "s"}}
		}},
		{"", func() { ns.Mirror.Loose = []loose{{Topic: topic, Name: "s", IsHere: true}} }},
		{"positions", func() { ns.Mirror.Loose = []loose{{Topic: topic, Name: "s", IsHere: true, IsUnread: true}} }},
		{"mirror", func() { ns.Mirror.Ignored = true }},
		{"mirror", func() { east.Holds["topic:"+topic] = "delete" }},
		{"", func() { east.Holds["policies:"+topic+"/local"], east.Holds["acme/old"] = "retention", "delete" }},
		{"", func() { retained(time.Minute, 1) }},
		{"positions", func() { retained(2*time.Hour, 1) }},
		{"positions", func() { retained(time.Minute, 2000) }},
	} {
		now := time.Now()
		leader = status.Sidecar{Cluster: "west", Ready: true, Time: now, Links: []status.Link{{From: "east", State: status.Up, CurrentAsOf: now.Add(-time.Second)}}}
		east, west = stock("east"), stock("west")
		ns = &west.Namespaces[0]
		c.fault()
		r := Readiness{Cluster: "west"}
		r.judge(cfg, g, leader, west, []inventory{east})
		var got []string
		for _, b := range r.Blockers {
			if b.Fix != "" {
				got = append(got, b.Check)
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("want %q, got %+v", c.want, r.Blockers)
		}
	}
}

func TestSidecarsThatSplitTheClientsBlock(t *testing.T) {
	var r Readiness
	r.judgeAnswers([]status.Failover{{Cluster: "east"}, {}, {Cluster: "west"}})
	if len(r.Blockers) != 1 || r.Active != "" {
		t.Errorf("%+v", r)
	}
}

func TestCheckSaysWhatItCannotPromise(t *testing.T) {
	cfg, g := file(t, "automatic: true", "east", "west")
	g.Clusters = append(g.Clusters, "far")
	r := Readiness{Cluster: "west"}
	r.judge(cfg, g, status.Sidecar{Cluster: "west"}, inventory{Bookies: 1}, nil)
	if len(r.Notes) != 2 || !strings.Contains(r.Notes[0], "no majority") || !strings.Contains(r.Notes[1], "from far to west") {
		t.Errorf("%q", r.Notes)
	}
}

func TestOldBrokersBecomeTheOnlyReplicationCluster(t *testing.T) {
	key, _ := keyname.Parse("acme/a")
	for before, want := range map[string]string{
		`{"replication_clusters":["east"]}`:                                    "{[west] [east west]}",
		`{"replication_clusters":["east"],"allowed_clusters":["east","west"]}`: "{[west] [east west]}",
		`{"replication_clusters":["dr","east"]}`:                               "{[dr east] [dr east west]}",
		`{"replication_clusters":["east"],"allowed_clusters":["west"]}`:        "{[] []}", // east would lose its topics
	} {
		if got := fmt.Sprint(policy.ReadPolicies(admission("west", true)(key, []byte(before))).Lists); got != want {
			t.Errorf("%s became %s, want %s", before, got, want)
		}
	}
}

func TestAFailbackIsNotHeldUpByWhatOnlyADeadPeerWouldCause(t *testing.T) {
	target := inventory{Cluster: "west", Records: []string{"west"}, Namespaces: []namespace{{Name: "acme/a", Replication: []string{"west"}}}}
	for check, want := range map[string]string{"new-topics": "", "positions": "it is so"} {
		if got := (Moved{Blockers: []status.Finding{{Check: check, Problem: "it is so"}}}).unfit(target, true); got != want {
			t.Errorf("%s gives %q", check, got)
		}
	}
}

func TestALinkThatIsDownOnTheWayBlocks(t *testing.T) {
	cfg := &configs.Config{Links: cluster.Graph{{From: "east", To: "west"}, {From: "west", To: "north"}}}
	links := relays(cfg, configs.Group{Clusters: []string{"east", "west", "north"}}, "north")
	if len(links) != 1 || links[0].String() != "east:west" {
		t.Fatal(links)
	}
	now := time.Now()
	for state, want := range map[status.LinkState]int{status.Up: 0, status.Down: 1} {
		r := Readiness{Cluster: "north"}
		r.judgeRelay(cfg, "east", status.Sidecar{Cluster: "west", Time: now, Links: []status.Link{{From: "east", State: state, CurrentAsOf: now}}})
		if len(r.Blockers) != want {
			t.Errorf("%s gives %v", state, r.Blockers)
		}
	}
}
