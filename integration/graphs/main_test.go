//go:build integration

// Package graphs_test proves peer graphs, their operation, sync and write concerns on real clusters.
package graphs_test

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/go-zookeeper/zk"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

const (
	get  = http.MethodGet
	put  = http.MethodPut
	post = http.MethodPost
	del  = http.MethodDelete

	policies   = "/admin/policies/"
	everywhere = `{"allowedClusters":["east","west","hub"]}`
)

// trio is three clusters. East has two sidecars, and hub has no gateway.
type trio struct {
	*federation
	east, west, hub *lab.Cluster
}

// slowSteps is set under the tag slow.
var slowSteps = func(*testing.T, trio) {}

// The steps share one trio, since clusters are slow to boot. Each sets its own
// links and uses tenants of its own, and only the last two do lasting harm.
func TestThreeClusters(t *testing.T) {
	f := newFederation(t, lab.FederationOptions{
		Clusters:  []lab.ClusterOptions{{Name: "east", Sidecars: 2}, {Name: "west"}, {Name: "hub"}},
		WatchOnly: []string{"hub"}, Flavour: expect.Flavour,
	})
	w := trio{f, f.Cluster("east"), f.Cluster("west"), f.Cluster("hub")}
	f.write(t, chainLayout())
	lab.Must(t, f.Start(t.Context()))
	lab.Must(t, f.RegisterClusters(t.Context()))

	t.Run("consistency", chain{w}.consistency)

	f.eastsLog = f.Route("hub", "east")
	f.write(t, layout{})
	restart(t, w.east)
	t.Run("a ring writes once per cluster", w.ring)
	t.Run("filters widen and narrow", w.filters)
	t.Run("a bad file changes nothing", w.badFile)
	t.Run("a cluster leaves and joins", w.leaveAndJoin)
	t.Run("drift", w.drift)
	t.Run("verify and repair", w.verifyAndRepair)
	t.Run("bypass", w.bypass)
	slowSteps(t, w)
	t.Run("a dead hub is routed around", w.deadHub)
	t.Run("the writer is destroyed under load", chain{w}.writerIsDestroyed)
}

// newNamespaces makes a tenant with these namespaces, and waits until the others have them.
func newNamespaces(t *testing.T, on *lab.Cluster, tenant string, namespaces []string, others ...*lab.Cluster) {
	t.Helper()
	expect.Call(t, on, put, "tenants/"+tenant, everywhere)
	for _, name := range namespaces {
		expect.Call(t, on, put, "namespaces/"+tenant+"/"+name, "{}")
	}
	for _, other := range others {
		expect.Equal(t, on, other, policies+tenant)
	}
}

func read(t *testing.T, c *lab.Cluster, path string) string {
	t.Helper()
	data, err := c.Store.Get(path)
	lab.Must(t, err)
	return string(data)
}

func stat(t *testing.T, c *lab.Cluster, path string) zk.Stat {
	t.Helper()
	stat, err := c.Store.Stat(path)
	lab.Must(t, err)
	return *stat
}

// absent fails unless the znode is missing right now.
func absent(t *testing.T, c *lab.Cluster, path string) {
	t.Helper()
	if data, err := c.Store.Get(path); !errors.Is(err, zk.ErrNoNode) {
		t.Errorf("%s has %s: %s, %v", c.Name, path, data, err)
	}
}

// stores waits until the znode holds this text.
func stores(t *testing.T, c *lab.Cluster, path, text string) {
	t.Helper()
	expect.Soon(t, fmt.Sprintf("%s has %s in %s", c.Name, text, path), func() error {
		data, err := c.Store.Get(path)
		if err == nil && !strings.Contains(string(data), text) {
			err = errors.New(string(data))
		}
		return err
	})
}

// withTTL returns a namespace's document, which has no TTL yet, with one.
func withTTL(doc string, seconds int) []byte {
	return fmt.Appendf(nil, `{"message_ttl_in_seconds":%d,%s`, seconds, doc[1:])
}

// metric returns the value of a series, or an error if the sidecar has none.
func metric(t *testing.T, sidecar *lab.Sidecar, series string) (float64, error) {
	_, page, err := sidecar.API.Do(t.Context(), get, "/metrics", nil)
	_, rest, found := strings.Cut(string(page), "\n"+series+" ")
	if err != nil || !found {
		return 0, errors.Join(err, fmt.Errorf("%s has no %s", sidecar.Name, series))
	}
	value, _, _ := strings.Cut(rest, "\n")
	return strconv.ParseFloat(value, 64)
}

func metricIs(t *testing.T, sidecar *lab.Sidecar, series string, want float64) {
	t.Helper()
	expect.Soon(t, fmt.Sprint(sidecar.Name, " has ", series, " at ", want), func() error {
		got, err := metric(t, sidecar, series)
		if err == nil && got != want {
			err = fmt.Errorf("it is %v", got)
		}
		return err
	})
}

func leaderOf(t *testing.T, c *lab.Cluster) (leader *lab.Sidecar) {
	t.Helper()
	expect.Soon(t, c.Name+" has a leader", func() (err error) {
		leader, _, err = expect.Leader(t.Context(), c)
		return err
	})
	return leader
}
