//go:build integration && slow

package page_test

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

func scrape(t *testing.T, c *lab.Cluster) string {
	t.Helper()
	_, reply, err := c.Sidecars[0].API.Do(t.Context(), http.MethodGet, "/metrics", nil)
	lab.Must(t, err)
	return string(reply)
}

func reports(t *testing.T, c *lab.Cluster, format string, args ...any) {
	t.Helper()
	line := fmt.Sprintf(format, args...)
	expect.Soon(t, c.Name+" reports "+line, func() error {
		name := line[:strings.IndexAny(line, "{ ")]
		if metrics := scrape(t, c); !strings.Contains(metrics, "\n"+line+"\n") {
			return fmt.Errorf("it has %q", regexp.MustCompile(`(?m)^`+name+`.*`).FindAllString(metrics, -1))
		}
		return nil
	})
}

func (w world) metrics(t *testing.T) {
	lengths := expect.Quiet(t, w.Clusters...)
	const link = `{from="east",to="west"}`
	// With its store frozen, west reads east's records and cannot apply them.
	lab.Must(t, w.west.ZooKeeper.Members[0].Freeze())
	func() {
		defer func() { lab.Must(t, w.west.ZooKeeper.Members[0].Thaw()) }()
		for _, tenant := range []string{"one", "two"} {
			lab.Must(t, w.east.Store.Put("/admin/policies/"+tenant, []byte(`{"allowedClusters":["east"]}`)))
		}
		reports(t, w.west, "geosync_link_lag_records%s 2", link)
		reports(t, w.west, "geosync_link_sequence%s %d", link, lengths["east"])
	}()
	reports(t, w.west, "geosync_link_sequence%s %d", link, lengths["east"]+2)
	reports(t, w.west, "geosync_link_lag_records%s 0", link)
	reports(t, w.west, `geosync_link_state{from="east",state="up",to="west"} 1`)

	// Nothing that brokers and peers did before has counted as drift.
	lab.Must(t, w.west.Store.Put("/admin/policies/acme", []byte(`{"adminRoles":["by-hand"],"allowedClusters":["east","west"]}`)))
	reports(t, w.west, `geosync_drift_total{change="edit"} 1`)
	expect.Quiet(t, w.Clusters...)
	reports(t, w.east, `geosync_drift_total{change="edit"} 0`)
	reports(t, w.east, `geosync_drift_total{change="delete"} 0`)

	metrics := scrape(t, w.west)
	promtool(t, metrics, "check", "metrics")
	manual, err := os.ReadFile("../../docs/reference.md")
	lab.Must(t, err)
	for _, m := range regexp.MustCompile(`# TYPE (geosync_\w+) (\w+)`).FindAllStringSubmatch(metrics, -1) {
		if !regexp.MustCompile("`" + m[1] + "(\\{.*\\})?` \\| " + m[2]).Match(manual) {
			t.Errorf("docs/reference.md does not list %s as a %s", m[1], m[2])
		}
	}
	if strings.Contains(metrics, "acme") {
		t.Errorf("a metric names a tenant:\n%s", metrics)
	}
}
