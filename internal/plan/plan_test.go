package plan

import (
	"fmt"
	"testing"
	"time"

	"geosync/cluster"
	"geosync/internal/admin"
	"geosync/internal/config"
	"geosync/internal/core"
	"geosync/internal/keyname"
	"geosync/policy"
)

// site has topics under acme/orders, and a record only of itself.
func site(name string, docs map[string]string) Site {
	s := Site{Cluster: config.Cluster{Name: name}, Znodes: map[string][]byte{}, Entries: map[string]policy.Entry{}, Records: []string{name}}
	for path, doc := range docs {
		s.Znodes["/admin/policies/"+path] = []byte(doc)
	}
	s.Ask = func(q core.Ask) core.Answered { return core.Answered{AtStake: q.Key.Namespace == "acme/orders"} }
	s.Usage = func(policy.Key) *admin.Usage { return &admin.Usage{Topics: 14, Bytes: 38e9} }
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
			"update acme; create private; create acme/global; join acme/orders would merge it with one of the same name and start geo-replication to east on west; " +
				"[{acme/global [east]}] [{east acme}]",
			"create acme; create acme/global; [] [{east acme} {west acme}]",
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
			east.Entries[path] = policy.Entry{State: entry.State.Delete(entry.State.Seen[0])}
		}
	}
	got := summary(Make([]Site{west, east}, cluster.Graph{{From: "east", To: "west"}}, time.Unix(2, 0))[0])
	if want := "delete acme/empty; delete acme/orders would delete 14 topics (38 GB) on west; [] []"; got != want {
		t.Errorf(" got %s\nwant %s", got, want)
	}
}
