//go:build integration && slow

package dr_test

import (
	"errors"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"geosync/configs"
	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/dr/failover"
	"geosync/internal/status"
	"geosync/policy/canary"
)

// No link leads back to east, and none to dr, whose sidecar the applications ask.
func TestEastIsLostAndComesBack(t *testing.T) {
	w := newWorld(t, "east -> west")
	w.start(t)
	w.register(t)
	w.populate(t)
	w.produce(t, w.dr)
	expect.Store(t, w.east, "persistent://acme/manual/kept", "before the failover")
	w.configure(t, "automatic: true, failback: true, holdDown: 5s")
	backup := filepath.Join(t.TempDir(), "west.backup")

	expect.Step(t, "a drill's group exists only with its key", w.canaryGroup)
	expect.Step(t, "all of east is killed", func(t *testing.T) {
		receives(t, w.east, "manual")
		receives(t, w.east, "voted")
		w.east.Sidecars[0].Kill()
		w.east.Brokers[0].Kill()
		w.east.ZooKeeper.Kill()
		killed := time.Now()
		expect.Says(t, w.run(t, 0, "failover to west --group manual --yes"), "may lack east's changes of the last", "have not confirmed")
		receives(t, w.west, "manual")
		t.Log("by hand after", time.Since(killed))
		receives(t, w.west, "voted")
		t.Log("by vote after", time.Since(killed))
		expect.Store(t, w.west, "persistent://acme/manual/new", "a new topic works without east")
		expect.Call(t, w.west, http.MethodPut, "persistent/acme/manual/wide/partitions", 2)
		w.run(t, 0, "backup "+backup+" --cluster west")
	})
	expect.Step(t, "east's sidecar starts alone and names no cluster", func(t *testing.T) {
		w.Cut("east", "west")
		w.Cut("east", "dr")
		lab.Must(t, w.east.Init(t.Context()))
		lab.Must(t, w.east.StartSidecars())
		state(t, w.east, "manual", "it says why", func(f status.Failover) bool {
			if f.Cluster != "" {
				t.Errorf("it sends clients to %s", f.Cluster)
			}
			return f.Error == "group manual may have moved to west, of which this sidecar has not heard since it started"
		})
		refuses(t, w.east, "manual", http.StatusServiceUnavailable)
		lab.Must(t, errors.Join(w.Heal("east", "west"), w.Heal("east", "dr")))
		sent(t, "manual", w.west, w.east)
	})
	expect.Step(t, "the votes fail back, and only their own move", func(t *testing.T) {
		w.start(t)
		sent(t, "voted", w.east, w.Clusters...)
		receives(t, w.east, "voted")
		sent(t, "manual", w.west, w.Clusters...)
		expect.Soon(t, "east logs west's decision, against the link", func() error {
			result, err := w.Run(t.Context(), "get", "/geosync-failover/manual", "--cluster", "east")
			if err == nil && result.Status != 0 {
				err = errors.New(result.String())
			}
			return err
		})
	})
	expect.Step(t, "the same command fails back", func(t *testing.T) {
		expect.Says(t, w.run(t, 0, "failover to east --group manual --yes"), "No link leads from west to east")
		receives(t, w.east, "manual")
		expect.Stored(t, w.east, "persistent://acme/manual/kept", "before the failover")
		expect.Stored(t, w.west, "persistent://acme/manual/new", "a new topic works without east")
		expect.Quiet(t, w.east, w.west)
		w.run(t, 0, "verify")
	})
	expect.Step(t, "a restore moves nobody", func(t *testing.T) {
		w.run(t, 0, "restore "+backup+" --cluster west --prune --yes")
		expect.Says(t, w.run(t, 0, "get /geosync-failover/manual --cluster west --output json"), `"cluster":"east"`)
		sent(t, "manual", w.east, w.Clusters...)
	})
	expect.Step(t, "the standby has the subscriptions, and passes the check", func(t *testing.T) {
		expect.Answers(t, w.west, "persistent/acme/manual/events/subscriptions", "billing")
		expect.Answers(t, w.west, "persistent/acme/manual/kept/subscriptions", "keep")
		expect.Says(t, w.run(t, 0, "failover check west --group manual"), "west can serve group manual", "Not covered by geosync")
	})
}

func (w world) canaryGroup(t *testing.T) {
	client, cfg := w.operator(t)
	group := configs.Group{Name: canary.Prefix + "1", Clusters: []string{"east", "west"}}
	refuses(t, w.dr, group.Name, http.StatusNotFound)
	for _, to := range []*lab.Cluster{w.east, w.west} {
		_, err := failover.To(t.Context(), client, cfg, failover.Move{Group: group, To: to.Name})
		lab.Must(t, err)
		sent(t, group.Name, to, w.Clusters...)
	}
	west, _ := cfg.Cluster("west")
	lab.Must(t, failover.Forget(t.Context(), client, west, group.Name))
	for _, c := range w.Clusters {
		refuses(t, c, group.Name, http.StatusNotFound)
	}
	if failover.Forget(t.Context(), client, west, "manual") == nil {
		t.Error("a group of the file was forgotten")
	}
}
