//go:build integration

package replication_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-zookeeper/zk"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/store"
)

const documents = "../../testdata/documents"

func document(t *testing.T, release, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(documents, release, name+".json"))
	lab.Must(t, err)
	return data
}

// everyKind creates each kind on one cluster, changes it on the other, and
// deletes it on the first.
func everyKind(t *testing.T, from, to *lab.Cluster) {
	name := "kinds-" + from.Name
	tenant, group := "tenants/"+name, "resourcegroups/"+name
	namespace, full, topic := "namespaces/"+name+"/orders", "namespaces/"+name+"/full", "persistent/"+name+"/orders/caf%C3%A9+1/partitions"

	expect.Call(t, from, put, tenant, document(t, "4.2.4", "tenant"))
	expect.Call(t, from, put, group, document(t, "4.2.4", "resource-group"))
	expect.Call(t, from, put, namespace, fmt.Sprintf(`{"replication_clusters":[%q],"allowed_clusters":["east","west"]}`, from.Name))
	expect.Call(t, from, put, full, bytes.ReplaceAll(document(t, "4.2.4", "namespace-everything-set"), []byte("acme-gold"), []byte(name)))
	expect.Call(t, from, put, topic, "4")
	expect.Answers(t, to, tenant, "acme-oncall")
	expect.Answers(t, to, group, `"publishRateInMsgs":1000`)
	expect.Answers(t, to, full, "9007199254740993")
	expect.Equal(t, from, to, name)

	expect.Call(t, to, post, tenant, `{"adminRoles":["acme-admin","night-shift"],"allowedClusters":["east","west"]}`)
	expect.Call(t, to, put, group, `{"publishRateInMsgs":7}`)
	expect.Call(t, to, post, namespace+"/messageTTL", "77")
	expect.Call(t, to, del, full+"/permissions/order-ops", nil)
	expect.Call(t, to, del, full+"/resourcegroup", nil)
	expect.Call(t, from, post, topic, "6")
	expect.Answers(t, from, tenant, "night-shift")
	expect.Answers(t, from, group, `"publishRateInMsgs":7`)
	expect.Answers(t, from, namespace+"/messageTTL", "77")
	expect.Answers(t, to, topic, `"partitions":6`)
	expect.Equal(t, from, to, name)

	// Pulsar deletes a namespace only once it lists one cluster.
	own := fmt.Sprintf("[%q]", from.Name)
	expect.Call(t, from, post, full+"/replication", own)
	expect.Call(t, from, post, full+"/allowedClusters", own)
	expect.Call(t, from, post, namespace+"/allowedClusters", own)
	for _, path := range []string{topic, namespace, full, tenant, group} {
		expect.Call(t, from, del, path, nil)
	}
	expect.Gone(t, to, tenant)
	expect.Gone(t, to, group)
	expect.Equal(t, from, to, name)
	expect.Holds(t, to, 0)
}

func create(path string, data []byte) *zk.CreateRequest {
	return &zk.CreateRequest{Path: path, Data: data, Acl: zk.WorldACL(zk.PermAll)}
}

func arrives(t *testing.T, c *lab.Cluster, path string, want []byte) {
	t.Helper()
	expect.Soon(t, path+" arrives on "+c.Name, func() error {
		got, err := c.Store.Get(path)
		if err == nil && !bytes.Equal(got, want) {
			err = fmt.Errorf("it holds %q, want %q", got, want)
		}
		return err
	})
}

// everyDocument writes the znodes of each release as its broker would.
func (p pair) everyDocument(t *testing.T) {
	expect.Call(t, p.east, put, "resourcegroups/acme-gold", "{}") // the full namespaces name it
	expect.Answers(t, p.west, "resourcegroups", "acme-gold")
	for i, release := range []string{"3.0.7", "4.0.7", "4.2.4"} {
		from, to := p.Clusters[i%2], p.Clusters[1-i%2]
		name := "release-" + release
		for _, znode := range [][2]string{
			{"/admin/policies/" + name, "tenant"},
			{"/admin/policies/" + name + "/default", "namespace-default"},
			{"/admin/policies/" + name + "/full", "namespace-everything-set"},
			{"/admin/partitioned-topics/" + name + "/full/persistent/invoices", "partitioned-topic"},
			{"/admin/resourcegroups/" + name, "resource-group"},
			{"/admin/clusters/" + name, "cluster"},
		} {
			path, data := znode[0], document(t, release, znode[1])
			lab.Must(t, expect.Write(t, from, store.Create, path, data))
			if znode[1] != "cluster" {
				arrives(t, to, path, data)
			}
		}
		expect.Quiet(t, from, to)
		if data, err := to.Store.Get("/admin/clusters/" + name); err == nil {
			t.Errorf("a cluster record left its cluster: %s", data)
		}
	}
}

func (p pair) bytesReplicate(t *testing.T) {
	const path = "/admin/resourcegroups/raw"
	first, second := []byte("\xff\x00 not JSON"), []byte("[1, 2")
	lab.Must(t, expect.Write(t, p.east, store.Create, path, first))
	arrives(t, p.west, path, first)
	lab.Must(t, expect.Write(t, p.west, store.Set, path, second))
	arrives(t, p.east, path, second)
	lab.Must(t, expect.Write(t, p.west, store.Delete, path, nil))
	expect.Equal(t, p.east, p.west, path)
}

func (p pair) refusedWrite(t *testing.T) {
	namespace := newNamespace(t, p.east, p.west, "refused", "{}")
	before := expect.Quiet(t, p.east, p.west)
	for path, body := range map[string]string{"tenants/refused": `{"allowedClusters":["west"]}`, namespace: "{}"} {
		code, reply, err := p.west.Admin.Do(t.Context(), put, "/admin/v2/"+path, body)
		if err != nil || code != http.StatusConflict {
			t.Errorf("creating %s again: %d %s, %v; want 409", path, code, reply, err)
		}
	}
	// A broker may answer 409 from its cache, so send the write that it would have.
	if err := expect.Write(t, p.west, store.Create, "/admin/policies/refused", []byte("{}")); !errors.Is(err, zk.ErrNodeExists) {
		t.Errorf("creating the znode again: %v, want %v", err, zk.ErrNodeExists)
	}
	if after := expect.Quiet(t, p.east, p.west); !maps.Equal(before, after) {
		t.Errorf("the logs went from %v to %v", before, after)
	}
}

func (p pair) statusAndMetrics(t *testing.T) {
	result, err := p.Run(t.Context(), "status")
	lab.Must(t, err)
	if result.Status != 0 || !strings.Contains(result.Stdout, "east:west") {
		t.Errorf("status: %v", result)
	}
	for route, want := range map[string]string{"/healthz": "", "/metrics": "geosync_log_appended_records_total"} {
		code, reply, err := p.east.Sidecars[0].API.Do(t.Context(), get, route, nil)
		if err != nil || code != http.StatusOK || !strings.Contains(string(reply), want) {
			t.Errorf("%s: %d %s, %v", route, code, reply, err)
		}
	}
}
