//go:build integration && slow

package rollout_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/status"
)

func TestTheRollOutAsWritten(t *testing.T) {
	e := newEstate(t, "rollout.md", lab.FederationOptions{Clusters: []lab.ClusterOptions{{Name: "east", Brokers: 2}, {Name: "west"}}})
	e.boot(t)
	lab.Must(t, e.RegisterClusters(t.Context()))
	for _, c := range e.Clusters {
		expect.Call(t, c, put, "tenants/shared", `{"allowedClusters":["east","west"]}`)
		expect.Call(t, c, put, "namespaces/shared/logs", "{}")
		expect.Call(t, c, post, "namespaces/shared/logs/maxProducersPerTopic", 10+len(c.Brokers))
		expect.Store(t, c, "persistent://shared/logs/t", c.Name)
	}
	expect.Call(t, e.east, put, "namespaces/shared/orders", "{}")
	e.admins = startTraffic(t, e.Clusters)
	e.Before = func(line string) string {
		if strings.HasPrefix(line, "geosync status") {
			e.comes(t, "geosync status")
		}
		return strings.NewReplacer("http://east.example:8080", e.east.AdminURL(), "http://west.example:8080", e.west.AdminURL()).Replace(line)
	}
	expect.Step(t, "plan", e.plan)
	expect.Step(t, "observe", e.observe)
	expect.Step(t, "link", e.link)
	expect.Step(t, "open the gateways", e.openGateways)
	expect.Step(t, "move the brokers", e.moveBrokers)
	expect.Step(t, "changes are listed and reverted", e.revert)
	expect.Step(t, "the page names who made a change", func(t *testing.T) {
		e.admins.paused(func() { e.pageNamesTheAuthor(t) })
	})
	expect.Step(t, "roll back", e.rollBack)
}

func (e *estate) plan(t *testing.T) {
	printed := e.Follow(t, "1. Plan", expect.Steps{"$EDITOR": func() {
		draft, err := os.ReadFile(filepath.Join(e.Dir, "geosync.yaml"))
		lab.Must(t, err)
		t.Log(string(draft))
		e.edit(t, func(string) string { return string(draft) })
		e.replace(t, "127.0.0.1:7070", e.east.APIAddrs[0], "127.0.0.1:7071", e.west.APIAddrs[0])
	}})
	expect.Says(t, printed, "check: east: api is a guess", "+ create shared/orders", "! hold shared/logs", "replication_clusters: added west", "It only observes")
	if _, err := e.west.Store.Stat("/geosync"); err == nil {
		t.Error("a plan has written to the store")
	}
	e.Ends(t, 1, "sed s/east/eats/ $GEOSYNC_CONFIG > wrong.yaml; geosync plan --config wrong.yaml", `the brokers call their cluster "east"`)
	e.Ends(t, 1, "geosync doctor", "roll-out of east: not running")
}

func (e *estate) observe(t *testing.T) {
	var printed string
	e.admins.withoutDeletes(func() {
		printed = e.Follow(t, "2. Observe", expect.Steps{"geosync run": func() { lab.Must(t, e.StartSidecars()) }})
	})
	expect.Says(t, printed, "west only observes", "keys would come from east", "roll-out of west: observing")
	e.Ends(t, 1, "geosync sync --cluster west", "observing")
	e.Ends(t, 0, "geosync plan", "+ create shared/orders")
	expect.Gone(t, e.west, "namespaces/shared/orders")
}

func (e *estate) link(t *testing.T) {
	e.replace(t, "    observe: true\n", "")
	printed := e.Follow(t, "3. Link", expect.Steps{"systemctl": func() {
		e.reload(t)
		expect.Answers(t, e.west, "namespaces/shared", "shared/orders")
		e.comes(t, "geosync holds --cluster east", "held for join,")
		e.comes(t, "geosync holds --cluster west", "held for join,")
	}})
	expect.Says(t, printed, "Cluster east", "Cluster west", "Approved shared/logs.")
	for _, c := range e.Clusters {
		expect.Holds(t, c, 0)
		expect.Answers(t, c, "namespaces/shared/logs/maxProducersPerTopic", "12")
	}
	e.admins.awaitRounds(t)
	e.Ends(t, 0, "geosync doctor", "roll-out of east: watching", "next: give it a `gateway`")
}

const trust = "    drift: {deletes: trust}\n"

func (e *estate) openGateways(t *testing.T) {
	for _, c := range e.Clusters {
		e.replace(t, "  "+c.Name+":\n", "  "+c.Name+":\n    gateway: "+c.GatewayAddrs[0]+"\n"+trust)
	}
	e.Follow(t, "4. Open the gateways", expect.Steps{"systemctl": func() {
		e.admins.withoutDeletes(func() { lab.Must(t, e.RestartSidecars(t.Context())) })
	}})
	e.admins.awaitRounds(t)
}

func (e *estate) moveBrokers(t *testing.T) {
	for _, c := range e.Clusters {
		for _, broker := range c.Brokers {
			e.Ends(t, 1, "geosync doctor", "roll-out of "+c.Name+": moving brokers", broker.WebAddr+": on the store", c.GatewayURL())
			e.Follow(t, "5. Move the brokers", expect.Steps{"systemctl": func() { e.move(t, c, broker, true) }})
		}
	}
	e.Ends(t, 1, "geosync doctor", "roll-out of east: finishing")
	e.replace(t, trust, "")
	printed := e.Follow(t, "6. Finish", expect.Steps{"systemctl": func() { e.reload(t) }})
	expect.Says(t, printed, "No differences.", "roll-out of east: done", "roll-out of west: done", "No findings.")
}

func (e *estate) rollBack(t *testing.T) {
	e.edit(t, func(text string) string {
		return regexp.MustCompile(`(?m)^    gateway: .*\n`).ReplaceAllString(text, "$0"+trust)
	})
	e.reload(t)
	for _, c := range e.Clusters {
		for _, broker := range c.Brokers {
			e.move(t, c, broker, false)
		}
		expect.Status(t, c, "no broker is on the gateway", func(s status.Sidecar) bool { return s.Gateway.Sessions == 0 })
	}
	e.admins.stop()
	expect.Equal(t, e.east, e.west, "/")
	expect.Quiet(t, e.Clusters...)
	e.Ends(t, 0, "geosync verify", "No differences.")
	for _, c := range e.Clusters {
		lab.Must(t, c.Sidecars[0].Stop())
		e.admins.check(t, c)
		expect.Stored(t, c, "persistent://shared/logs/t", c.Name)
		expect.Call(t, c, put, "tenants/without-geosync", `{"allowedClusters":["east","west"]}`)
	}
}

func TestANewClusterStartsThroughItsGateway(t *testing.T) {
	f, err := lab.ForTest(t).NewFederation(t.Context(), lab.FederationOptions{Clusters: []lab.ClusterOptions{{Name: "east", Sidecars: 2}}})
	lab.Must(t, err)
	east := f.Cluster("east")
	lab.Must(t, east.InitThroughGateway(t.Context()))
	lab.Must(t, f.Start(t.Context()))
	expect.Store(t, east, "persistent://public/default/t", "first")
	expect.Status(t, east, "the first metadata is logged", func(s status.Sidecar) bool { return s.Log.Keys == 2 })
}
