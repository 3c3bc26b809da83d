//go:build integration

package dr_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/dr/drill"
	"geosync/internal/status"
	"geosync/policy/canary"
)

func (w world) drills(t *testing.T) {
	east, west := w.east, w.west
	f := federation{w.Federation, []*lab.Cluster{east, west}}

	// A hold that is no drill's, and a user's tenant with an expired canary's name.
	const lookalike = canary.Prefix + "20200101-000000-0123abcd"
	expect.Call(t, east, http.MethodPut, "tenants/"+lookalike, `{"allowedClusters":["east"]}`)
	expect.Call(t, east, http.MethodPut, "tenants/other", `{"allowedClusters":["east","west"]}`)
	expect.Call(t, east, http.MethodPut, "namespaces/other/orders", `{"replication_clusters":["east","west"]}`)
	expect.Answers(t, west, "namespaces/other/orders", "west")
	expect.Call(t, east, http.MethodPost, "namespaces/other/orders/replication", `["east"]`)
	expect.Holds(t, west, 1)
	foreign := f.must(t, "holds", "--cluster", "west")

	if expect.Slow {
		t.Run("fails while the real groups are not ready", func(t *testing.T) {
			f.fails(t, "east", "west", "west is not ready for group manual", "geosync failover check west --group voted")
		})
	}
	expect.Call(t, east, http.MethodPut, "namespaces/other/warm", `{"replication_clusters":["east"],"allowed_clusters":["east","west"]}`)
	w.reload(t, "failover: {warm: {clusters: [east, west], namespaces: [other/warm]}}")
	defer w.configure(t, "automatic: false")
	for _, c := range w.Clusters {
		state(t, c, "warm", "it has the new file", func(f status.Failover) bool { return f.Cluster == "east" })
	}

	t.Run("passes and leaves nothing", func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "drill.html")
		report := f.drill(t, 0, "east", "west", "--rto", "1m", "--rpo", "1m", "--report", file)
		if !report.TwoWay || *report.RecoveryTimeSeconds <= 0 || *report.ConvergenceSeconds <= 0 || !report.RTO.Met || !report.RPO.Met {
			t.Errorf("%+v", report)
		}
		if page, err := os.ReadFile(file); err != nil || !strings.Contains(string(page), report.Canary) {
			t.Errorf("the page does not name the canary: %v\n%s", err, page)
		}
		expect.Says(t, fmt.Sprint(report.Steps), "west can serve group warm")
		f.clean(t, lookalike)
		for _, c := range f.running {
			if code, body, err := c.Sidecars[0].API.Do(t.Context(), http.MethodGet, "/v1/failover/"+report.Canary, nil); err != nil || code != http.StatusNotFound {
				t.Errorf("%s still has the group: %d %s %v", c.Name, code, body, err)
			}
		}
	})

	t.Run("cleans up after Ctrl-C", func(t *testing.T) {
		exit, file := f.signalled(t, os.Interrupt)
		report := readReport(t, file)
		if last := report.Steps[len(report.Steps)-1]; exit != 1 || len(report.Failures) != 1 || !strings.Contains(report.Failures[0], "interrupted") || last.Outcome != drill.Passed {
			t.Errorf("exit status %d, %+v", exit, report)
		}
		f.clean(t, lookalike)
	})

	t.Run("names a standby that lacks a cluster's record", func(t *testing.T) {
		record, err := west.Store.Get("/admin/clusters/east")
		lab.Must(t, err)
		lab.Must(t, west.Store.Delete("/admin/clusters/east"))
		expect.Gone(t, west, "clusters/east")
		f.fails(t, "east", "west", "west is not fit", "clusters create east")
		lab.Must(t, west.Store.Put("/admin/clusters/east", record))
		expect.Answers(t, west, "clusters/east", "serviceUrl")
		f.clean(t, lookalike)
	})

	t.Run("names a paused link", func(t *testing.T) {
		f.must(t, "pause", "east:west")
		f.fails(t, "east", "west", "the link east:west is paused")
		f.must(t, "resume", "east:west")
		f.clean(t, lookalike)
	})

	t.Run("touches nothing else", func(t *testing.T) {
		expect.Still(t, f.running...)
		if now := f.must(t, "holds", "--cluster", "west"); now != foreign {
			t.Errorf("the holds were:\n%s\nand are:\n%s", foreign, now)
		}
		for _, c := range f.running {
			expect.Answers(t, c, "tenants/"+lookalike, "east")
		}
		f.brakeIsUntouched(t, "east", "west")
	})

	expect.Call(t, east, http.MethodPost, "namespaces/other/orders/replication", `["east","west"]`)
	expect.Holds(t, west, 0)
}
