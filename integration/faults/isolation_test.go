//go:build integration

package faults_test

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/status"
	"geosync/internal/store"
	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/store/zookeeper/zktest"
	"geosync/policy/document"
)

// broken says that the link from a source does not flow, and gives a reason.
func broken(s status.Sidecar, source string) bool {
	return slices.ContainsFunc(s.Links, func(l status.Link) bool { return l.From == source && !l.Flowing() && l.Error != "" })
}

// silence black-holes the link, and returns how long it took until both ends said so.
func (p pair) silence(t testing.TB) time.Duration {
	p.settle(t)
	began := time.Now()
	lab.Must(t, p.Blackhole("east", "west"))
	expect.Status(t, p.east, "the link is down", func(s status.Sidecar) bool { return broken(s, "west") })
	expect.Status(t, p.west, "the link is down", func(s status.Sidecar) bool { return broken(s, "east") })
	return time.Since(began)
}

func (p pair) silentLink(t *testing.T) {
	t.Logf("both ends noticed after %v", p.silence(t).Round(time.Millisecond))
	for _, c := range []*lab.Cluster{p.east, p.west} {
		lab.Must(t, expect.Write(t, c, store.Create, tenantPath("silent-"+c.Name), []byte(tenantWith("alone"))))
	}
	lab.Must(t, p.Heal("east", "west"))
	shows(t, p.east, "silent-west", "alone")
	shows(t, p.west, "silent-east", "alone")
	p.settle(t)
	expect.Status(t, p.east, "only the dead peer's link is down", func(s status.Sidecar) bool {
		return s.Ready && broken(s, "dead") && !broken(s, "west")
	})
}

func (p pair) guardedKey(t *testing.T) {
	client, path := dial(t, p.east.GatewayAddrs[0]), p.east.Store.Chroot()+tenantPath("guarded")
	commit(t, client, zktest.Create(path, tenantWith("old")))
	shows(t, p.west, "guarded", "old")
	direct, err := p.west.ZooKeeper.Connect()
	lab.Must(t, err)
	defer direct.Close()
	allow := func(permissions int32) {
		_, err := direct.SetACL(p.west.Store.Chroot()+tenantPath("guarded"), zk.WorldACL(permissions), -1)
		lab.Must(t, err)
	}

	allow(zk.PermRead | zk.PermAdmin)
	forbidden := dial(t, p.west.GatewayAddrs[0]).Insist(zktest.Set(p.west.Store.Chroot()+tenantPath("guarded"), tenantWith("forbidden")))
	if !bytes.Equal(forbidden.Body, wire.MultiFailure(1, 0, wire.NoAuth)) {
		t.Errorf("a write that the ACL forbids got %+v", forbidden)
	}
	commit(t, client, zktest.Set(path, tenantWith("new")))
	commit(t, client, zktest.Create(path+"-not", tenantWith("new")))
	shows(t, p.west, "guarded-not", "new")
	expect.Status(t, p.west, "the key is named", func(s status.Sidecar) bool {
		return len(s.Problems) == 1 && s.Problems[0].Key == tenantPath("guarded") && strings.Contains(s.Problems[0].Reason, "ACL")
	})
	commit(t, dial(t, p.west.GatewayAddrs[0]), zktest.Set(p.west.Store.Chroot()+tenantPath("guarded-not"), tenantWith("newer")))
	shows(t, p.east, "guarded-not", "newer")
	p.settle(t)
	shows(t, p.west, "guarded", "old")

	allow(zk.PermAll)
	shows(t, p.west, "guarded", "new")
	expect.Status(t, p.west, "no problem is left", func(s status.Sidecar) bool { return len(s.Problems) == 0 && s.Holds == 0 })
}

func (p pair) oversizedDocuments(t *testing.T) {
	before := p.settle(t)["east"]
	_, standby, gateway := roles(t, p.east)
	client, path := dial(t, gateway), p.east.Store.Chroot()+tenantPath("limits")
	nested := func(depth int) string { return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth) }
	for reason, data := range map[string]string{
		"is over the limit of": tenantWith(strings.Repeat("x", store.MaxCapacity-1000)),
		"nests deeper than 64": nested(document.MaxDepth + 1),
	} {
		// The sidecar logs one refusal a second.
		expect.Soon(t, "a refusal that says why", func() error {
			if code := verdictOf(client.Insist(zktest.Create(path, data))); code != wire.SystemError {
				t.Fatalf("a document that %s: error %d, want SystemError", reason, code)
			}
			if !strings.Contains(standby.Log(), reason) {
				return fmt.Errorf("the sidecar's log lacks %q", reason)
			}
			return nil
		})
	}
	huge := map[string]any{"adminRoles": []string{strings.Repeat("x", wire.MaxRequestBytes)}, "allowedClusters": []string{"east"}}
	if code, reply, err := p.east.Admin.Do(t.Context(), put, "/admin/v2/tenants/huge", huge); code != http.StatusInternalServerError {
		t.Errorf("a broker's write beyond any limit got %d %.200s, %v", code, reply, err)
	}
	if after := p.settle(t)["east"]; after != before {
		t.Errorf("refused writes took the log from %d records to %d", before, after)
	}

	// What is just within the limits replicates.
	large := strings.Repeat("x", store.MaxCapacity-100_000)
	commit(t, client, zktest.Create(path, nested(document.MaxDepth)))
	expect.Equal(t, p.east, p.west, tenantPath("limits"))
	commit(t, client, zktest.Set(path, fmt.Sprintf(`{"note":%q}`, large)))
	expect.Equal(t, p.east, p.west, tenantPath("limits"))
	commit(t, client, zktest.Delete(path))
	expect.Equal(t, p.east, p.west, tenantPath("limits"))
}
