package policy

import (
	"fmt"
	"strings"
	"testing"

	"geosync/policy/document"
)

func offloadTo(bucket, secret, more string) string {
	return fmt.Sprintf(`"offload_policies":{"managedLedgerOffloadDriver":"s3","s3ManagedLedgerOffloadBucket":%q,"s3ManagedLedgerOffloadCredentialSecret":%q%s}`, bucket, secret, more)
}

func TestAMergeGivesNothingThatNobodyWrote(t *testing.T) {
	const bucket, secret = "/offload_policies/s3ManagedLedgerOffloadBucket", "/offload_policies/s3ManagedLedgerOffloadCredentialSecret"
	tell(t, map[string]func(*story){
		"a location keeps its credentials": func(s *story) {
			east, west := s.shared(ordersPath, doc(`{REPL:[EAST],`+offloadTo("a", "1", "")+`}`))
			east.edit(`{` + offloadTo("a", "2", `,"s3ManagedLedgerOffloadRole":"r","managedLedgerOffloadThresholdInBytes":7`) + `}`)
			west.edit(`{` + offloadTo("b", "1", "") + `}`)
			exchange(east, west)
			for _, c := range []*site{east, west} {
				c.shows(doc(`{REPL:[EAST],`+offloadTo("b", "1", `,"managedLedgerOffloadThresholdInBytes":7`)+`}`), "")
				c.lost(bucket, secret, "/offload_policies/s3ManagedLedgerOffloadRole")
			}
		},
		"also when a direct write races a logged one": func(s *story) {
			base, moved := doc(`{REPL:[EAST],`+offloadTo("a", "1", "")+`}`), doc(`{REPL:[EAST],`+offloadTo("b", "1", "")+`}`)
			east := s.site("east", ordersPath, base)
			east.edit(`{` + offloadTo("a", "2", "") + `}`)
			if e := east.Adopt(east.entry, []byte(base), []byte(moved), east.author()); !document.Same(e.Doc, []byte(moved)) {
				s.Errorf("the record holds %s", e.Doc)
			}
		},
		"a move leaves no credential that had lost": func(s *story) {
			east, west := s.shared(ordersPath, doc(`{REPL:[EAST]}`))
			east.edit(`{` + offloadTo("a", "1", `,"s3ManagedLedgerOffloadRole":"r"`) + `}`)
			west.edit(`{` + offloadTo("b", "1", "") + `}`)
			west.pull(east)
			west.edit(`{` + offloadTo("c", "1", "") + `}`)
			west.lost()
		},
		"also in a first join": func(s *story) {
			east := s.site("east", ordersPath, doc(`{REPL:[EAST],`+offloadTo("a", "1", "")+`}`))
			east.pull(s.site("west", ordersPath, doc(`{REPL:[EAST],`+offloadTo("a", "1", `,"s3ManagedLedgerOffloadServiceEndpoint":"w"`)+`}`)))
			east.shows(doc(`{REPL:[EAST],`+offloadTo("a", "1", "")+`}`), "")
		},
		"the defaults that come with a threshold do not beat a driver": func(s *story) {
			east, west := s.shared(ordersPath, doc(`{REPL:[EAST]}`))
			east.edit(`{` + offloadTo("a", "1", "") + `}`)
			west.edit(`{"offload_policies":{"s3Driver":false,"managedLedgerOffloadThresholdInBytes":7}}`)
			east.pull(west)
			east.shows(doc(`{REPL:[EAST],`+offloadTo("a", "1", `,"managedLedgerOffloadThresholdInBytes":7`)+`}`), "")
			east.lost()
		},
		"a cluster's address keeps its credentials": func(s *story) {
			east, west := s.shared("/admin/clusters/north", `{"serviceUrl":"a","authenticationParameters":"1"}`)
			east.edit(`{"authenticationParameters":"2","peerClusterNames":["x"]}`)
			west.edit(`{"serviceUrl":"b"}`)
			east.pull(west)
			east.shows(`{"serviceUrl":"b","authenticationParameters":"1","peerClusterNames":["x"]}`, "")
		},
		"an explicit true is an edit": func(s *story) {
			east, west := s.shared(ordersPath, doc(`{REPL:[EAST]}`))
			east.edit(`{"is_allow_auto_update_schema":true}`)
			west.edit(doc(`{TTL:5}`))
			exchange(east, west)
			if !strings.Contains(string(east.entry.Doc), `"is_allow_auto_update_schema":true`) {
				s.Errorf("east has %s", east.entry.Doc)
			}
		},
		"a default of false that a broker fills in stays there": func(s *story) {
			east, west := s.shared(ordersPath, doc(`{REPL:[EAST]}`))
			west.Brokers.LocksSchemas = true
			west.edit(doc(`{"is_allow_auto_update_schema":false,TTL:5}`))
			east.pull(west)
			east.shows(doc(`{REPL:[EAST],TTL:5}`), "")
		},
		"two splits of bundles are no conflict": func(s *story) {
			east, west := s.shared(ordersPath, doc(`{REPL:[EAST],"bundles":{"numBundles":4}}`))
			east.edit(`{"bundles":{"numBundles":5}}`)
			west.edit(`{"bundles":{"numBundles":6}}`)
			east.pull(west)
			east.lost()
		},
	})
}

func TestWhatIsNewerThanTheTable(t *testing.T) {
	const known = `REPL:[EAST],GRANTS{"bob":["consume"%s]}GRANTS,"retention_policies":{"retentionSizeInMB":1%s}%s`
	newer := fmt.Sprintf(known, `,"peek"`, `,"grace":2`, `,"future":{"a":1},"subscription_auth_mode":"Suffix"`)
	dropped := fmt.Sprintf(known, `,null`, "", "")
	tell(t, map[string]func(*story){
		"outlasts an older broker's edit": func(s *story) {
			east, west := s.shared(ordersPath, doc(`{`+newer+`}`))
			west.put(doc(`{TTL:5,` + dropped + `}`))
			east.pull(west)
			east.shows(doc(`{TTL:5,`+newer+`}`), "")
			west.shows(doc(`{TTL:5,`+newer+`}`), "")
		},
		"is removed only by a broker as new as its writer": func(s *story) {
			for release, want := range map[Release]string{{5, 1, 3}: `{REPL:[EAST],"future":1}`, {5, 2, 0}: `{REPL:[EAST]}`} {
				east, west := s.shared(ordersPath, doc(`{REPL:[EAST]}`))
				east.Brokers.Releases, west.Brokers.Releases = []Release{{5, 2, 1}}, []Release{release}
				east.edit(`{"future":1}`)
				west.pull(east)
				west.put(doc(`{REPL:[EAST],TTL:1}`))
				west.put(doc(`{REPL:[EAST]}`))
				west.shows(doc(want), "")
			}
		},
		"or by an operator": func(s *story) {
			east := s.site("east", "/admin/policies/acme", `{"future":1}`)
			east.put(`{"adminRoles":["a"]}`)
			east.shows(`{"adminRoles":["a"],"future":1}`, "")
			east.operator = true
			east.put(`{}`)
			east.shows(`{}`, "")
		},
	})
}
