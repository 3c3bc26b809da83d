//go:build integration

// Package replication_test proves the main job through the admin API of real brokers that hold real
// messages: changes arrive, a peer destroys nothing by surprise, and its topics work on arrival.
package replication_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/ops/holds"
)

const (
	get  = http.MethodGet
	put  = http.MethodPut
	post = http.MethodPost
	del  = http.MethodDelete

	// secret begins every credential, and every namespace has one.
	secret = "invented-credential"
	// standby has both clusters serve a namespace, with no geo-replication.
	standby = `"replication_clusters":["east"],"allowed_clusters":["east","west"]`
)

// pair is east, where changes are made, and west, which has messages to lose.
type pair struct {
	*lab.Federation
	east, west *lab.Cluster
}

func start(t *testing.T, o lab.FederationOptions) pair {
	t.Helper()
	o.Links = []string{"east <-> west"}
	f, err := lab.ForTest(t).StartFederation(t.Context(), o)
	lab.Must(t, err)
	lab.Must(t, f.RegisterClusters(t.Context()))
	expect.Quiet(t, f.Clusters...)
	return pair{f, f.Cluster("east"), f.Cluster("west")}
}

// namespace makes a namespace and its tenant on east, and waits until west has them.
func (p pair) namespace(t *testing.T, name, policies string) string {
	t.Helper()
	tenant, _, _ := strings.Cut(name, "/")
	code, reply, err := p.east.Admin.Do(t.Context(), put, "/admin/v2/tenants/"+tenant, `{"allowedClusters":["east","west"]}`)
	if err != nil || code/100 != 2 && code != http.StatusConflict {
		t.Fatalf("create the tenant: %d %s, %v", code, reply, err)
	}
	expect.Call(t, p.east, put, "namespaces/"+name, `{"properties":{"db-password":"`+secret+`"},`+policies+`}`)
	expect.Answers(t, p.west, "namespaces/"+name, "replication_clusters")
	return "namespaces/" + name
}

// rest returns a topic's path in the admin API.
func rest(topic string) string { return strings.Replace(topic, "://", "/", 1) }

// partitioned makes a topic on east, and waits until west has its partitions.
func (p pair) partitioned(t *testing.T, topic string, count int) {
	t.Helper()
	expect.Call(t, p.east, put, rest(topic)+"/partitions", count)
	hasPartitions(t, p.west, topic, count)
}

func hasPartitions(t *testing.T, c *lab.Cluster, topic string, count int) {
	t.Helper()
	for i := range count {
		expect.Answers(t, c, rest(topic[:strings.LastIndex(topic, "/")]), fmt.Sprintf(`"%s-partition-%d"`, topic, i))
	}
}

// deleteOnEast deletes a namespace as Pulsar has it done: the lists go first.
func (p pair) deleteOnEast(t *testing.T, name string) {
	t.Helper()
	expect.Call(t, p.east, post, "namespaces/"+name+"/allowedClusters", `["east"]`)
	expect.Call(t, p.east, del, "namespaces/"+name, nil)
}

// run runs a command that must end with this status, and show no credential.
func (p pair) run(t *testing.T, status int, args ...string) string {
	t.Helper()
	return p.feed(t, status, "", args...)
}

func (p pair) feed(t *testing.T, status int, stdin string, args ...string) string {
	t.Helper()
	result, err := p.RunWithInput(t.Context(), stdin, args...)
	lab.Must(t, err)
	if result.Status != status || strings.Contains(result.Stdout+result.Stderr, secret) {
		t.Fatalf("geosync %s: want exit status %d and no credential, got %v", strings.Join(args, " "), status, result)
	}
	if status == 0 {
		return result.Stdout
	}
	return result.Stdout + result.Stderr
}

type listing struct {
	Seen  string
	Holds []holds.Hold
}

// held waits until a cluster's holds for a pattern have these reasons, in order.
func (p pair) held(t *testing.T, c *lab.Cluster, pattern string, reasons ...string) (list listing) {
	t.Helper()
	expect.Soon(t, fmt.Sprintf("%s holds %s for %v", c.Name, pattern, reasons), func() error {
		list = listing{}
		lab.Must(t, json.Unmarshal([]byte(p.run(t, 0, "holds", pattern, "--cluster", c.Name, "--output", "json")), &list))
		var got []string
		for _, h := range list.Holds {
			got = append(got, h.Reason)
		}
		if fmt.Sprint(got) != fmt.Sprint(reasons) {
			return fmt.Errorf("%+v\n%s", list.Holds, p.run(t, 0, "status"))
		}
		return nil
	})
	return list
}

func (p pair) approve(t *testing.T, pattern string, flags ...string) string {
	t.Helper()
	return p.run(t, 0, append([]string{"holds", "approve", pattern, "--cluster", p.west.Name, "--yes"}, flags...)...)
}

func (p pair) reject(t *testing.T, pattern string) string {
	t.Helper()
	return p.run(t, 0, "holds", "reject", pattern, "--cluster", "west", "--yes")
}

// apart makes changes while neither cluster hears of the other's.
func (p pair) apart(t *testing.T, changes func()) {
	t.Helper()
	expect.Quiet(t, p.east, p.west)
	p.Cut("east", "west")
	func() {
		defer func() { lab.Must(t, p.Heal("east", "west")) }()
		changes()
	}()
	expect.Quiet(t, p.east, p.west)
}

// metric waits until a leader's metrics have this line.
func metric(t *testing.T, c *lab.Cluster, line string) {
	t.Helper()
	expect.Soon(t, c.Name+" reports "+line, func() error {
		leader, s, err := expect.Leader(t.Context(), c)
		if err != nil {
			return err
		}
		_, reply, err := leader.API.Do(t.Context(), get, "/metrics", nil)
		if err == nil && !strings.Contains(string(reply), "\n"+line+"\n") {
			err = fmt.Errorf("it does not, and warns of %q", s.Warnings)
		}
		return err
	})
}
