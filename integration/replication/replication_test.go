//go:build integration

package replication_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

// The steps share one pair, since clusters are slow to boot. Each uses tenants
// of its own, and only the last does lasting harm.
func TestTwoClusters(t *testing.T) {
	// With topic policies, loading a topic needs a reader in its namespace, which a cluster that left it refuses.
	// West, which takes the other steps' changes, keeps the default. TestMixed42And30 has it on both sides.
	east := lab.ClusterOptions{Name: "east", Settings: map[string]string{"topicLevelPoliciesEnabled": "false"}}
	f, err := lab.ForTest(t).NewFederation(t.Context(), lab.FederationOptions{
		Clusters: []lab.ClusterOptions{east, {Name: "west"}}, Links: []string{"east <-> west"}, Flavour: expect.Flavour,
	})
	lab.Must(t, err)
	p := pair{f, f.Cluster("east"), f.Cluster("west")}

	// East's sidecar comes before everything that it needs.
	lab.Must(t, p.east.StartSidecars())
	expect.Soon(t, "the sidecar says that it waits for its store", func() error {
		code, reply, err := p.east.Sidecars[0].API.Do(t.Context(), get, "/readyz", nil)
		if err == nil && (code != http.StatusServiceUnavailable || !strings.Contains(string(reply), "store")) {
			err = fmt.Errorf("%d %s", code, reply)
		}
		return err
	})
	lab.Must(t, f.Start(t.Context()))
	lab.Must(t, f.RegisterClusters(t.Context()))
	expect.Quiet(t, p.east, p.west)

	t.Run("every kind from east", func(t *testing.T) { everyKind(t, p.east, p.west) })
	t.Run("every kind from west", func(t *testing.T) { everyKind(t, p.west, p.east) })
	t.Run("every release's documents", p.everyDocument)
	t.Run("a znode that is not JSON", p.bytesReplicate)
	t.Run("a refused write leaves no record", p.refusedWrite)
	t.Run("status and metrics", p.statusAndMetrics)
	t.Run("plan shows what a cut link would bring", p.planShowsWhatWaits)
	t.Run("edits across a cut link merge", p.cutLink)
	t.Run("leaving the cluster list is held", p.leavingIsHeld)
	t.Run("direct writes", p.directWrites)
	t.Run("kill between append and apply", p.killBeforeApply)
	if expect.Slow {
		t.Run("unload and broker restart", p.unloadAndRestart)
	}
	t.Run("safety", p.safety)
	t.Run("a delete waits only for topics", p.deleteIsHeld)
	t.Run("no round of holds has brought an echo", p.noLateEcho)
	t.Run("a stranger's record stops the link", p.unreadableRecord)
	if expect.Slow {
		t.Run("the log is gone", p.logIsGone)
	}
}

// newNamespace makes a tenant and its namespace "orders" on one cluster, and
// waits until the other's broker has them.
func newNamespace(t *testing.T, on, other *lab.Cluster, tenant, policies string) string {
	t.Helper()
	expect.Call(t, on, put, "tenants/"+tenant, `{"allowedClusters":["east","west"]}`)
	expect.Call(t, on, put, "namespaces/"+tenant+"/orders", policies)
	expect.Answers(t, other, "namespaces/"+tenant+"/orders", "replication_clusters")
	return "namespaces/" + tenant + "/orders"
}
