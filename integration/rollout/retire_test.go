//go:build integration && slow

package rollout_test

import (
	"regexp"
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

func (e *estate) retire(t *testing.T) {
	const geo, own, stuck = "persistent/shared/geo/t", "persistent/shared/orders/own", "persistent/shared/orders/stuck"
	north := e.Cluster("north")
	expect.Call(t, e.east, put, "namespaces/shared/geo", `{"replication_clusters":["east","north"]}`)
	expect.Call(t, e.east, put, "namespaces/shared/standby", `{"replication_clusters":["north"],"allowed_clusters":["north","east"]}`)
	expect.Call(t, e.east, put, "namespaces/shared/lone", `{"replication_clusters":["north"]}`)
	expect.Answers(t, north, "namespaces/shared/geo", "north")
	expect.Store(t, e.east, "persistent://shared/geo/t", "kept")
	expect.Store(t, e.east, "persistent://shared/orders/own", "kept")
	expect.Call(t, e.east, post, own+"/replication", []string{"east", "north"})
	expect.Answers(t, e.east, own+"/internal-info", "pulsar.repl.north")
	expect.Call(t, e.east, put, "namespaces/shared/geo/unload", nil)
	expect.Store(t, e.east, "persistent://shared/orders/stuck", "kept")
	expect.Call(t, e.east, put, stuck+"/subscription/pulsar.repl.north", nil) // a cursor that no replicator owns
	expect.Call(t, e.east, post, "clusters/north/failureDomains/rack", `{"brokers":["b:1"]}`)
	e.Ends(t, 1, "geosync retire north", "north is not gone: a sidecar of it answers")

	north.Sidecars[0].Kill()
	e.edit(t, func(text string) string {
		return regexp.MustCompile(`(?m)^  north:\n(    .*\n)+|^  - east <-> north\n`).ReplaceAllString(text, "")
	})
	e.reload(t)
	e.Ends(t, 1, "geosync retire north", "north is not gone: east reaches it")
	north.Brokers[0].Kill()
	e.Ends(t, 1, "geosync doctor", "geo-replicates to north", "geosync retire north")

	// The traffic has left tenants that only north serves.
	plan := e.Ends(t, 1, "geosync retire north", "replication_clusters: added east; removed north", "the backlog for north goes", "it has no other cluster")
	stores(t, e.east.Store, "/admin/clusters/north", "serviceUrl")
	expect.Answers(t, e.east, stuck+"/internal-info", "pulsar.repl.north") // no unload while a list names north
	fixes := map[string]bool{}
	for _, fix := range regexp.MustCompile("`(geosync delete .* --cluster east)`").FindAllStringSubmatch(plan, -1) {
		fixes[fix[1]] = true
	}
	for fix := range fixes {
		e.Ends(t, 0, fix)
	}
	e.comes(t, "geosync sync --cluster west")
	t.Log(e.Ends(t, 0, "geosync retire north", "- delete /admin/clusters/north", "No cluster refers to north any more."))
	e.Ends(t, 0, "geosync retire north", "Nothing refers to north.")
	for _, c := range []*lab.Cluster{e.east, e.west} {
		znodes, err := c.Store.Dump("/admin")
		lab.Must(t, err)
		for path, data := range znodes {
			if strings.Contains(string(data), `"north"`) || strings.HasSuffix(path, "/north") {
				t.Errorf("%s has %s: %s", c.Name, path, data)
			}
		}
	}
	for _, topic := range []string{geo, own, stuck} {
		_, info, err := e.east.Admin.Do(t.Context(), get, "/admin/v2/"+topic+"/internal-info", nil)
		if err != nil || !strings.Contains(string(info), "keep") || strings.Contains(string(info), "north") {
			t.Errorf("%s has %s, %v", topic, info, err)
		}
		expect.Stored(t, e.east, strings.Replace(topic, "/", "://", 1), "kept")
	}
	expect.Store(t, e.east, "persistent://shared/standby/t", "it serves")
	e.comes(t, "geosync doctor", "No findings.")
}
