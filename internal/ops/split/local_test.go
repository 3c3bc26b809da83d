package split

import (
	"fmt"
	"strings"
	"testing"

	"geosync/configs"
	"geosync/policy"
	"geosync/policy/document"
)

func doc(text string) []byte {
	if text == "" {
		return nil
	}
	return []byte(text)
}

func TestWhatIsLocal(t *testing.T) {
	scope := policy.Scope{Local: []policy.Local{{Namespaces: []string{"acme/own"}, Fields: []string{"persistence"}}}}
	for path, want := range map[string]bool{
		"/admin/clusters/east": true, "/admin/clusters/east/namespaceIsolationPolicies": true, "/admin/flags/policies-readonly": true,
		"/admin/policies/pulsar/system": true, "/admin/policies/public/default": true, "/admin/policies/acme/own": true, "/admin/policies/geosync/wal": true,
		"/admin/partitioned-topics/acme/orders/persistent/__change_events": true,

		"/admin/policies/acme": false, "/admin/policies/acme/orders": false, "/admin/partitioned-topics/acme/orders/persistent/t": false,
		"/admin/policies/geosync/watch": false, "/admin/local-policies/acme/orders": false, "/admin/configuration": false, "/ledgers/00": false,
	} {
		if _, got := localAt(path, policy.Scope{}, scope); got != want {
			t.Errorf("%s is local: %t", path, got)
		}
	}
}

func TestBothStoresKeepEveryEdit(t *testing.T) {
	const record, lists, log = "/admin/clusters/dr", "/admin/policies/public/default", "/admin/policies/geosync/wal"
	for name, c := range map[string]struct{ path, base, shared, own, wantShared, wantOwn string }{
		"a first copy":               {record, "", `{"a":1}`, "", `{"a":1}`, `{"a":1}`},
		"a new one here":             {record, "", "", `{"a":1}`, `{"a":1}`, `{"a":1}`},
		"an edit here":               {record, `{"a":1}`, `{"a":1}`, `{"a":2}`, `{"a":2}`, `{"a":2}`},
		"a delete there":             {record, `{"a":1}`, "", `{"a":1}`, "", ""},
		"a delete and edit":          {record, `{"a":1}`, `{"a":2}`, "", "", ""},
		"two edits":                  {record, `{"a":1}`, `{"a":1,"b":2}`, `{"c":3}`, `{"b":2,"c":3}`, `{"b":2,"c":3}`},
		"two with no base":           {record, "", `{"a":1}`, `{"a":2}`, `{"a":1}`, `{"a":1}`},
		"a link has yet to bring it": {lists, "", `{"replication_clusters":["east"]}`, "", `{"replication_clusters":["east"]}`, ""},
		"only its local fields": {
			lists, `{"replication_clusters":["east"]}`, `{"replication_clusters":["east","north"],"x":1}`, `{"replication_clusters":["east","west"],"y":1}`,
			`{"replication_clusters":["east","north","west"],"x":1}`, `{"replication_clusters":["east","west","north"],"y":1}`,
		},
		"the log's namespace names this cluster alone": {
			log, "", `{"replication_clusters":["east"],"allowed_clusters":["east","west"],"x":1}`, "",
			`{"replication_clusters":["east"],"allowed_clusters":["east","west"],"x":1}`, `{"replication_clusters":["west"],"allowed_clusters":[],"x":1}`,
		},
	} {
		l, _ := localAt(c.path, policy.Scope{})
		got := l.settle(versions{doc(c.base), doc(c.shared), doc(c.own)}, "west")
		isSame := func(got []byte, want string) bool { return got == nil && want == "" || document.Same(got, doc(want)) }
		if !isSame(got.shared, c.wantShared) || !isSame(got.own, c.wantOwn) {
			t.Errorf("%s: the shared store gets %s, and the other %s", name, got.shared, got.own)
		}
		if again := l.settle(got, "west"); !same(again.shared, got.shared) || !same(again.own, got.own) {
			t.Errorf("%s: it goes on to %s and %s", name, again.shared, again.own)
		}
	}
}

func TestTheWayBackLowersNoLocalLimit(t *testing.T) {
	r := Request{Own: configs.Cluster{Name: "west"}, Shared: configs.Cluster{Name: "east"}}
	const system, listed = "/admin/policies/pulsar/system", `{"replication_clusters":["east","west"]`
	for shared, want := range map[string]string{
		listed + `,"max_producers_per_topic":1}`: "<nil>",
		listed + `,"message_ttl_in_seconds":1}`:  "other local limits",
		`{"replication_clusters":["east"]}`:      "would lose the topics",
	} {
		if err := r.checkReturnOf(system, []byte(listed+"}"), []byte(shared)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gives %v", shared, err)
		}
	}
}
