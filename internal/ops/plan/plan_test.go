package plan

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"geosync/cluster"
	"geosync/configs"
	"geosync/internal/ops/holds"
	"geosync/internal/pulsar/admin"
	"geosync/policy"
	"geosync/policy/keyname"
)

// site has topics under acme/orders, and a record only of itself.
func site(name string, docs map[string]string) Site {
	s := Site{Cluster: configs.Cluster{Name: name}, Znodes: map[string][]byte{}, Entries: map[string]policy.Entry{}, Records: []string{name}}
	for path, doc := range docs {
		s.Znodes["/admin/policies/"+path] = []byte(doc)
	}
	s.Ask = func(key policy.Key, q policy.Question) policy.Answer {
		inUse := key.Namespace == "acme/orders"
		return policy.Answer{AtStake: inUse, HasTopics: inUse || key.Path == "/admin/policies/acme", Missing: q.References}
	}
	s.Assess = func(policy.Place, policy.Entry) holds.Stakes {
		return holds.Stakes{Usage: &admin.Usage{Topics: 14, Bytes: 38e9}}
	}
	return s
}

func summary(p Plan) (text string) {
	for _, c := range p.Changes {
		text += c.Action + " " + c.Key + "; "
	}
	for _, h := range p.Holds {
		text += h.Reason + " " + h.Key + " " + h.Effect + "; "
	}
	return text + fmt.Sprint(p.Replication, p.MissingRecords)
}

func TestAFirstJoinShowsCopiesHoldsReplicationAndMissingRecords(t *testing.T) {
	sites := []Site{
		site("east", map[string]string{
			"acme": `{"allowedClusters":["east"]}`, "acme/orders": `{"replication_clusters":["east"]}`,
			"acme/global": `{"replication_clusters":["east","west"]}`, "private": `{}`,
		}),
		site("west", map[string]string{"acme": `{"allowedClusters":["west"]}`, "acme/orders": `{"replication_clusters":["west"]}`}),
		site("dr", nil),
	}
	graph := cluster.Graph{{From: "west", To: "dr", Filter: cluster.Filter{Include: []string{"acme/global"}}}, {From: "east", To: "west"}}
	for i, p := range Make(sites, graph, time.Unix(1, 0)) {
		want := []string{
			"[] [{west acme/global}]",
			"update acme; create private; missing acme/global waits until west has what it refers to; " +
				"join acme/orders would merge it with one of the same name and start geo-replication to east on west; " +
				"[] [{east acme}]",
			"create acme; create acme/global; [] [{west acme} {east acme}]",
		}[i]
		if got := summary(p); got != want {
			t.Errorf("%s:\n got %s\nwant %s", p.Cluster, got, want)
		}
	}
}

func TestALogsTombstoneShowsAsTheDeleteThatItWouldBe(t *testing.T) {
	docs := map[string]string{"acme": `{}`, "acme/orders": `{"replication_clusters":["west"]}`, "acme/empty": `{"replication_clusters":["west"]}`}
	west, east := site("west", docs), site("east", nil)
	Make([]Site{west}, nil, time.Unix(1, 0)) // which gives it entries
	for path, entry := range west.Entries {
		if keyname.At(path).Kind == policy.Namespace {
			east.Entries[path] = policy.Entry{State: entry.State.Delete(entry.Accepted, entry.State.Seen[0])}
		}
	}
	got := summary(Make([]Site{west, east}, cluster.Graph{{From: "east", To: "west"}}, time.Unix(2, 0))[0])
	if want := "delete acme/empty; delete acme/orders would delete 14 topics (38 GB) on west; [] []"; got != want {
		t.Errorf(" got %s\nwant %s", got, want)
	}
}

func TestTheKeyThatWasMadeFirstWinsInAnyOrder(t *testing.T) {
	graph := cluster.Graph{{From: "east", To: "west"}, {From: "west", To: "east"}}
	for older, want := range map[string]string{"east": "west", "west": "east"} {
		for _, order := range [][]string{{"east", "west"}, {"west", "east"}} {
			var sites []Site
			for _, name := range order {
				s := site(name, map[string]string{"shop": `{}`, "shop/logs": `{"replication_clusters":["east"],"properties":{"owner":"` + name + `"}}`})
				s.Made = map[string]int64{"/admin/policies/shop/logs": map[bool]int64{true: 5, false: 6}[name == older]}
				sites = append(sites, s)
			}
			for _, p := range Make(sites, graph, time.Unix(1, 0)) {
				if updated := len(p.Changes) == 1; updated != (p.Cluster == want) || len(p.Holds) > 0 {
					t.Errorf("with %s older, in the order %v, %s: %s", older, order, p.Cluster, summary(p))
				}
			}
		}
	}
}

func TestAClusterWithAnUnfitBrokerTakesNothing(t *testing.T) {
	east, west := site("east", map[string]string{"acme": `{}`}), site("west", nil)
	west.Brokers.Releases = []policy.Release{{Major: 3, Minor: 2, Patch: 4}}
	p := Make([]Site{west, east}, cluster.Graph{{From: "east", To: "west"}}, time.Unix(1, 0))[0]
	if len(p.Changes) > 0 || !strings.Contains(p.Unfit, "3.2.4") {
		t.Errorf("got %+v", p)
	}
}
