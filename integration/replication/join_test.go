//go:build integration

package replication_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/policy/hold"
)

// lacks ends the test if a cluster's answer has this text.
func lacks(t *testing.T, c *lab.Cluster, path, text string) {
	t.Helper()
	var reply json.RawMessage
	lab.Must(t, c.Admin.Call(t.Context(), get, "/admin/v2/"+path, nil, &reply))
	if strings.Contains(string(reply), text) {
		t.Fatalf("%s on %s has %q: %s", path, c.Name, text, reply)
	}
}

// namesakes gives each cluster a namespace of its own, with a message in it.
func (p pair) namesakes(t *testing.T, tenant string) (name, namespace, topic string) {
	t.Helper()
	name = tenant + "/logs"
	namespace, topic = "namespaces/"+name, "persistent://"+name+"/app"
	p.namespace(t, tenant+"/other", standby)
	p.apart(t, func() {
		for _, c := range p.Clusters {
			expect.Call(t, c, put, namespace, "{}")
			expect.Store(t, c, topic, "from "+c.Name)
		}
	})
	p.held(t, p.east, name, hold.Join)
	p.held(t, p.west, name, hold.Join)
	return name, namespace, topic
}

// changesStayOnEast makes a change of each kind there, and sees none on west.
func (p pair) changesStayOnEast(t *testing.T, name, suffix string) {
	t.Helper()
	namespace := "namespaces/" + name
	expect.Call(t, p.east, post, namespace+"/messageTTL", 86400+len(suffix))
	expect.Call(t, p.east, post, namespace+"/permissions/stranger"+suffix, `["produce"]`)
	expect.Call(t, p.east, put, "persistent/"+name+"/parts"+suffix+"/partitions", 2)
	expect.Quiet(t, p.east, p.west)
	lacks(t, p.west, namespace, "8640")
	lacks(t, p.west, namespace, "stranger")
	lacks(t, p.west, "persistent/"+name+"/partitioned", "parts")
}

func (p pair) closedJoin(t *testing.T) {
	name, namespace, topic := p.namesakes(t, "closing")
	p.changesStayOnEast(t, name, "")
	p.held(t, p.west, "closing/*", hold.Join, hold.Parent)

	// One side's approval joins nothing, or it would geo-replicate into the other's.
	p.run(t, 0, "holds", "approve", name, "--cluster", "east", "--yes")
	p.held(t, p.east, name, hold.JoinElsewhere)
	lacks(t, p.east, namespace+"/replication", "west")
	p.changesStayOnEast(t, name, "-2")
	p.approve(t, name)
	expect.Answers(t, p.west, namespace, "stranger-2")
	hasPartitions(t, p.west, "persistent://"+name+"/parts", 2)
	expect.Equal(t, p.east, p.west, "/closing")
	expect.Stored(t, p.west, topic, "from west")
}

func (p pair) separation(t *testing.T) {
	name, namespace, topic := p.namesakes(t, "parting")
	expect.Says(t, p.run(t, 0, "holds", name, "--cluster", "west"), "holds separate")
	p.run(t, 0, "holds", "separate", name, "--cluster", "west", "--yes")
	for _, c := range p.Clusters {
		p.held(t, c, "parting/*")
	}
	p.changesStayOnEast(t, name, "")
	expect.Call(t, p.west, post, namespace+"/permissions/local", `["consume"]`)
	if expect.Slow {
		lab.Must(t, p.RestartSidecars(t.Context()))
		lab.Must(t, p.WaitReady(t.Context()))
	}
	p.changesStayOnEast(t, name, "-2")
	lacks(t, p.east, namespace, `"local"`)
	for _, c := range p.Clusters {
		p.held(t, c, "parting/*")
		expect.Answers(t, c, namespace+"/replication", `["`+c.Name+`"]`)
		expect.Stored(t, c, topic, "from "+c.Name)
	}
	p.run(t, 0, "verify")

	p.run(t, 0, "holds", "separate", name, "--undo", "--cluster", "west", "--yes")
	p.held(t, p.east, name, hold.Join)
	lacks(t, p.west, namespace, "stranger")
	p.run(t, 0, "holds", "separate", name, "--cluster", "east", "--yes")
	for _, c := range p.Clusters {
		p.held(t, c, "parting/*")
	}
}

func (p pair) dryRun(t *testing.T) {
	const name, topic = "trying/orders", "persistent://trying/orders/invoices"
	p.namespace(t, name, standby)
	expect.Store(t, p.west, topic, "precious")
	p.deleteOnEast(t, name)
	held := p.held(t, p.west, name, hold.Delete).Holds[0]
	leader, _, err := expect.Leader(t.Context(), p.west)
	lab.Must(t, err)
	seen := `{"seen":{"` + held.Path + `":"` + held.Seen + `"},`
	for body, want := range map[string]int{
		seen + `"approve":true,"dryRun":true}`:  http.StatusOK,
		seen + `"approve":true,"dry_run":true}`: http.StatusBadRequest,
		seen + `"approved":true}`:               http.StatusBadRequest,
	} {
		code, reply, err := leader.API.Do(t.Context(), post, "/v1/holds/decide", body)
		lab.Must(t, err)
		if code != want || code == http.StatusOK && !strings.Contains(string(reply), "would delete 1 topic") {
			t.Errorf("%s: %d %s, want %d", body, code, reply, want)
		}
	}
	expect.Quiet(t, p.east, p.west)
	p.held(t, p.west, name, hold.Delete)
	expect.Stored(t, p.west, topic, "precious")
	p.reject(t, name)
	p.held(t, p.west, name)
}
