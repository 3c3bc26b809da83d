//go:build integration && slow

package replication_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/status"
	"geosync/policy/hold"
)

func (p pair) busyCleanUp(t *testing.T) {
	const name, prefix = "busy/orders", "persistent://busy/orders/"
	namespace := p.namespace(t, name, standby)
	p.partitioned(t, prefix+"shared", 2)
	p.apart(t, func() {
		expect.Call(t, p.west, put, rest(prefix)+"unheard-of/partitions", 2)
		expect.Call(t, p.east, del, rest(prefix)+"shared/partitions", nil)
		p.deleteOnEast(t, name)
		for _, topic := range []string{"shared", "unheard-of", "plain"} {
			storeTyped(t, p.west, prefix+topic)
		}
	})
	p.held(t, p.east, "busy/*", hold.Parent)
	p.held(t, p.west, "busy/*", hold.Delete, hold.Delete)
	expect.Stored(t, p.west, prefix+"unheard-of", "precious")

	p.approve(t, name)
	for _, c := range p.Clusters {
		p.held(t, c, "busy/*")
		expect.Gone(t, c, namespace)
	}
	leavesNothing(t, p.west, name, "")
}

func (p pair) replicatedSweep(t *testing.T) {
	const name, topic = "copying/orders", "persistent://copying/orders/invoices"
	p.namespace(t, name, `"replication_clusters":["east","west"]`+noAutoCreation)
	p.partitioned(t, topic, 2)
	for i := range 2 {
		expect.Answers(t, p.west, fmt.Sprintf("%s-partition-%d/stats", rest(topic), i), `"east"`)
	}
	expect.Call(t, p.east, del, rest(topic)+"/partitions?force=true", nil)
	leavesNothing(t, p.west, name, "invoices")
	p.held(t, p.west, "copying/*")
}

func warns(t *testing.T, c *lab.Cluster, text string, want bool) {
	t.Helper()
	expect.Status(t, c, fmt.Sprintf("warns of %q: %t", text, want), func(s status.Sidecar) bool {
		return slices.ContainsFunc(s.Warnings, func(warning string) bool { return strings.Contains(warning, text) }) == want
	})
}

func (p pair) warnings(t *testing.T) {
	// West's broker takes no more than 8 partitions.
	const wide, narrow = "persistent://failing/orders/wide", "persistent://failing/orders/narrow"
	p.namespace(t, "failing/orders", standby)
	p.partitioned(t, wide, 1)
	subscribe(t, p.west, wide).Close()
	expect.Call(t, p.east, post, rest(wide)+"/partitions", 9)
	p.partitioned(t, narrow, 2)

	merged := p.namespace(t, "unfit/merged", standby)
	p.apart(t, func() {
		expect.Call(t, p.east, post, merged+"/retention", `{"retentionTimeInMinutes":-1,"retentionSizeInMB":10}`)
		expect.Call(t, p.west, post, merged+"/backlogQuota", `{"limitSize":104857600,"limitTime":-1,"policy":"producer_exception"}`)
	})
	large := p.namespace(t, "unfit/large", standby)
	expect.Call(t, p.west, post, large+"/persistence", `{"bookkeeperEnsemble":3,"bookkeeperWriteQuorum":2,"bookkeeperAckQuorum":2}`)
	metric(t, p.west, "geosync_unfit_namespaces 2")
	metric(t, p.west, "geosync_reconcile_failing_keys 1")
	expect.Says(t, p.run(t, 0, "status"), "unfit/merged: the admin API would refuse", "unfit/large: its persistence needs 3 bookies and this cluster has 1",
		"cannot create the partitions of "+wide)

	expect.Call(t, p.west, del, merged+"/backlogQuota", nil)
	expect.Call(t, p.west, del, large+"/persistence", nil)
	expect.Call(t, p.west, del, rest(wide)+"/partitions?force=true", nil)
	warns(t, p.west, "unfit/", false)
	warns(t, p.west, wide, false)
}
