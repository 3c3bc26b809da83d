//go:build integration && slow

package rollout_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/status"
	"geosync/internal/store/oxia/wire"
)

const (
	splitWest  = "geosync split --cluster west --from east"
	splitNorth = "geosync split --cluster north --from east"
	westOnly   = "persistent://shared/west/t"
	everyone   = "persistent://public/default/t"
)

// East has a gateway, and so would undo the others' deletes.
func TestThreeClustersLeaveOneStore(t *testing.T) {
	e := newEstate(t, "split.md", lab.FederationOptions{
		Clusters: []lab.ClusterOptions{{Name: "east"}, {Name: "west", Brokers: 2}, {Name: "north"}},
		Links:    []string{"east <-> west", "east <-> north"},
		// The traffic deletes hundreds of tenants.
		ClusterConfig: "holds: {brake: {count: 10000}}",
	})
	e.west.Shared, e.Cluster("north").Shared = e.east.Store, e.east.Store
	e.boot(t)
	expect.Call(t, e.east, put, "tenants/shared", `{"allowedClusters":["east","west","north"]}`)
	expect.Call(t, e.east, put, "namespaces/shared/orders", "{}")
	expect.Call(t, e.west, put, "namespaces/shared/west", "{}")
	expect.Store(t, e.west, westOnly, "before")
	expect.Store(t, e.west, everyone, "before")
	e.Ends(t, 0, "geosync init "+e.east.AdminURL()+" "+e.west.AdminURL(), "east and west share one store", "geosync split --cluster west --from east")
	e.admins = startTraffic(t, e.Clusters)
	expect.Step(t, "no second sidecar takes the log", e.refusesRivals)
	expect.Step(t, "west leaves", e.splitWest)
	expect.Step(t, "north leaves, and returns, and leaves", e.splitNorth)
	expect.Step(t, "north is retired", e.retire)
}

func (e *estate) refusesRivals(t *testing.T) {
	e.admins.deleting.Lock() // until the split has begun
	e.Ends(t, 1, splitWest, "a sidecar of east must run on the shared store")
	lab.Must(t, e.east.StartSidecars())
	log := expect.Status(t, e.east, "it is ready", func(s status.Sidecar) bool { return s.Ready }).Log.ID
	// West's sidecar is given the shared store, and then one that its brokers do not use.
	lab.Must(t, e.west.Store.Put("/empty", nil))
	for _, store := range []string{e.east.Store.URL(), e.west.Store.URL()} {
		own := regexp.MustCompile(`(  west:\n    store: ).*`)
		e.edit(t, func(text string) string { return own.ReplaceAllString(text, "${1}"+store) })
		rival := e.west.Sidecars[0]
		refusals := func() int { return strings.Count(rival.Log(), "it shares its configuration store with east") }
		before := refusals()
		lab.Must(t, rival.Start())
		expect.Soon(t, "it names the cause", func() error {
			if refusals() == before {
				return errors.New(rival.Tail())
			}
			return nil
		})
		e.Ends(t, 1, "geosync doctor", "roll-out of west: sharing a store", "it shares its configuration store with east", splitWest)
		lab.Must(t, rival.Stop())
	}
	stores(t, e.east.Store, policies+"geosync/wal", `!west`)
	expect.Status(t, e.east, "it has its log", func(s status.Sidecar) bool { return s.Ready && s.Log.ID == log })
}

func (e *estate) splitWest(t *testing.T) {
	e.Ends(t, 0, splitWest+" --dry-run", "run it without --dry-run")
	printed := e.Follow(t, "The steps", expect.Steps{
		"geosync run --cluster east": func() {},
		"geosync run --cluster west": func() {
			e.admins.deleting.Unlock()
			e.startCutOff(t)
		},
		"systemctl": func() {
			e.move(t, e.west, e.west.Brokers[1], true)
			e.Ends(t, 0, splitWest, "Moved: "+e.west.Brokers[1].WebAddr, "on "+e.west.Brokers[0].WebAddr)
			e.editOnBothSides(t)
			e.loseMark(t)
			e.move(t, e.west, e.west.Brokers[0], true)
		},
	})
	expect.Says(t, printed, "Next: start the sidecars of west", "configurationMetadataStoreUrl="+e.west.GatewayURL(), "Done: west has a store of its own")
	e.Ends(t, 0, splitWest, "Done: ")
	expect.Stored(t, e.west, westOnly, "before")
	expect.Stored(t, e.west, everyone, "before")

	// Local keys now part.
	expect.Call(t, e.west, put, "clusters/later", `{"serviceUrl":"http://127.0.0.1:1"}`)
	e.admins.awaitRounds(t)
	stores(t, e.east.Store, "/admin/clusters/later", "!serviceUrl")
}

// startCutOff has west's store stay unfilled for a while, in which no broker may use it.
func (e *estate) startCutOff(t *testing.T) {
	e.Cut("west", "east")
	lab.Must(t, e.west.StartSidecars())
	expect.Status(t, e.west, "it is not ready", func(s status.Sidecar) bool { return strings.Contains(s.Reason, "still being filled") })
	knock(t, e.west)
	expect.Says(t, e.west.Sidecars[0].Log(), "the gateway refused a client")
	lab.Must(t, e.Heal("west", "east"))
}

// knock comes to a gateway as a broker would, and returns when it is turned away.
func knock(t *testing.T, c *lab.Cluster) {
	if c.Oxia != nil {
		client := wire.NewClient(wire.Options{Address: c.GatewayAddrs[0], Namespace: "default"})
		defer client.Close()
		if _, err := client.Layout(t.Context()); err == nil {
			t.Error("the gateway has served a client")
		}
		return
	}
	conn, err := net.Dial("tcp", c.GatewayAddrs[0])
	lab.Must(t, err)
	defer conn.Close()
	_, _ = io.Copy(io.Discard, conn) // until it hangs up
}

// editOnBothSides is for while west's first broker is on the shared store, and its second on the new one.
func (e *estate) editOnBothSides(t *testing.T) {
	both := []*lab.Store{e.east.Store, e.west.Store}
	everywhere := func(key, text string) {
		t.Helper()
		for _, s := range both {
			stores(t, s, key, text)
		}
	}
	for i, broker := range e.west.Brokers {
		call := func(method, path string, body any) {
			t.Helper()
			lab.Must(t, broker.Admin.Call(t.Context(), method, "/admin/v2/"+path, body, nil))
		}
		name := []string{"unmoved", "moved"}[i]
		call(put, "clusters/"+name, `{"serviceUrl":"http://127.0.0.1:1"}`)
		everywhere("/admin/clusters/"+name, "serviceUrl")
		call(del, "clusters/"+name, nil)
		everywhere("/admin/clusters/"+name, "!serviceUrl")
		call(post, "namespaces/pulsar/system/maxProducersPerTopic", 700+i)
		everywhere(policies+"pulsar/system", fmt.Sprint(`"max_producers_per_topic":`, 700+i))

		// No broker of east knows this topic.
		call(post, "persistent/shared/west/t/permissions/"+name, []string{"produce"})
		everywhere(policies+"shared/west", name)
		call(del, "persistent/shared/west/t/permissions/"+name, nil)
		everywhere(policies+"shared/west", "!destination_auth\":{\"persistent")

		call(put, "namespaces/shared/"+name, "{}")
		everywhere(policies+"shared/"+name, "west")
		// Not in that namespace, whose system topic the other broker would make again before it heard of the delete.
		topic, znode := "persistent/shared/west/"+name, "/admin/partitioned-topics/shared/west/persistent/"+name
		call(put, topic+"/partitions", 2)
		everywhere(znode, "partitions")
		// A broker loads the topics of a bundle that it takes, and would race its own delete.
		call(http.MethodGet, topic+"/partitioned-stats", nil)
		call(del, topic+"/partitions?force=true", nil)
		everywhere(znode, "!partitions")
		call(del, "namespaces/shared/"+name, nil)
		everywhere(policies+"shared/"+name, "!replication_clusters")
	}
	for _, cluster := range []string{"east", "west", "north"} {
		stores(t, e.west.Store, policies+"public/default", `"`+cluster+`"`)
		stores(t, e.west.Store, "/admin/clusters/"+cluster, "serviceUrl")
	}
}

func (e *estate) splitNorth(t *testing.T) {
	north := e.Cluster("north")
	e.move(t, e.east, e.east.Brokers[0], true) // before it stops trusting direct deletes
	e.Ends(t, 0, splitNorth, "Next: start the sidecars of north")
	lab.Must(t, north.StartSidecars())
	for _, command := range []string{splitNorth, splitNorth + " --undo", splitNorth} {
		if command != splitNorth {
			e.refuseReturn(t, north, command)
		}
		e.comes(t, command, "on "+north.Brokers[0].WebAddr)
		e.move(t, north, north.Brokers[0], command == splitNorth)
		e.Ends(t, 0, command, "Done: ")
	}
	e.admins.stop()
	for _, c := range e.Clusters {
		expect.Holds(t, c, 0)
	}
	expect.Quiet(t, e.Clusters...)
	e.Ends(t, 0, "geosync verify", "No differences.")
	e.comes(t, "geosync doctor", "roll-out of east: done", "roll-out of west: done", "roll-out of north: done")
	for _, c := range e.Clusters {
		e.admins.check(t, c)
		stores(t, c.Store, policies+"shared/west", "!moved")
		stores(t, c.Store, policies+"shared/moved", "!replication_clusters")
		stores(t, c.Store, policies+"shared/unmoved", "!replication_clusters")
	}
}

// refuseReturn has north hold a limit, which the shared store would put in force there.
func (e *estate) refuseReturn(t *testing.T, north *lab.Cluster, undo string) {
	const kept = "namespaces/shared/kept"
	expect.Call(t, north, put, kept, `{"replication_clusters":["north"]}`)
	expect.Store(t, north, "persistent://shared/kept/t", "unread")
	expect.Answers(t, e.east, kept, "north")
	expect.Call(t, e.east, post, kept+"/messageTTL", 1)
	expect.Holds(t, north, 1)
	e.Ends(t, 1, undo, "move no broker yet", "shared/kept, which is held for retention on north")
	e.Ends(t, 0, "geosync holds reject shared/kept --cluster north --yes")
}

// loseMark leaves the shared store as a restore from before the split would.
func (e *estate) loseMark(t *testing.T) {
	lab.Must(t, e.east.Store.Delete("/geosync/east/split/with-west"))
	e.Ends(t, 0, splitWest, "wiped or restored")
	e.Ends(t, 1, splitWest+" --undo", "has lost its mark")
	lab.Must(t, e.east.Store.Put("/geosync/east/split/with-west", nil))
}
