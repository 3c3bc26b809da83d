package policy

import (
	"strings"
	"testing"

	"geosync/policy/document"
)

// doc spells a namespace briefly: REPL, ALLOWED and GRANTS stand for their fields.
var doc = strings.NewReplacer(
	"REPL", `"replication_clusters"`, "ALLOWED", `"allowed_clusters"`, "GRANTS{", `"auth_policies":{"namespace_auth":{`, "}GRANTS", "}}",
	"EAST", `"east"`, "WEST", `"west"`, "TTL", `"message_ttl_in_seconds"`,
).Replace

func TestMerge(t *testing.T) {
	tell(t, map[string]func(*story){
		"a delete spares a create that it never saw": func(s *story) {
			east := s.site("east", groupPath, `{"ttl":1}`)
			east.remove()
			east.pull(s.site("west", groupPath, `{"ttl":2}`))
			east.shows(`{"ttl":2}`, "")
		},
		"losing cells are kept, so the order of merging does not matter": func(s *story) {
			east, west := s.site("east", groupPath, `{}`), s.site("west", groupPath, `{"ttl":30}`)
			east.edit(`{"ttl":60}`)
			early, late := s.site("a", groupPath, ""), s.site("b", groupPath, "")
			early.pull(east)
			early.pull(west)
			early.shows(`{"ttl":60}`, "")
			east.remove()
			early.pull(east)
			late.pull(east)
			late.pull(west)
			early.shows(`{"ttl":30}`, "")
			late.shows(`{"ttl":30}`, "")
		},
		"an old life does not touch the new": func(s *story) {
			east, west := s.shared(groupPath, `{}`)
			east.remove()
			east.put(`{}`)
			west.edit(`{"late":1}`)
			east.pull(west)
			east.shows(`{}`, "")
			east.lost("/late")
			west.remove()
			east.pull(west)
			east.shows(`{}`, "")
		},
		"an old removal does not exclude a newcomer": func(s *story) {
			east := s.site("east", ordersPath, doc(`{REPL:[EAST,WEST]}`))
			east.edit(doc(`{REPL:[EAST]}`))
			east.pull(s.site("west", ordersPath, doc(`{REPL:[WEST]}`)))
			east.approve()
			east.shows(doc(`{REPL:[EAST,WEST]}`), "")
		},
		"a null map removes only what it saw": func(s *story) {
			east, west := s.shared(ordersPath, doc(`{REPL:[EAST],GRANTS{"bob":["consume"]}GRANTS}`))
			west.edit(doc(`{GRANTS{"bob":["consume"],"alice":["produce"]}GRANTS}`))
			east.edit(`{"auth_policies":null}`)
			east.pull(west)
			east.shows(doc(`{REPL:[EAST],GRANTS{"alice":["produce"]}GRANTS}`), "")
		},
		"an old broker drops a field, which removes nothing": func(s *story) {
			const newer = `"dispatcherPauseOnAckStatePersistentEnabled":true,"delayed_delivery_policies":{"tickTime":1,"maxDeliveryDelayInMillis":9}`
			east, west := s.shared(ordersPath, doc(`{REPL:[EAST],`+newer+`}`))
			west.Brokers.Releases = []Release{{3, 0, 7}}
			west.put(doc(`{REPL:[EAST],TTL:5,"delayed_delivery_policies":{"tickTime":1}}`))
			east.pull(west)
			east.shows(doc(`{REPL:[EAST],TTL:5,`+newer+`}`), "")
			west.shows(doc(`{REPL:[EAST],TTL:5,`+newer+`}`), "")
			east.put(doc(`{REPL:[EAST]}`))
			west.pull(east)
			west.shows(doc(`{REPL:[EAST]}`), "")
		},
		"a default that a broker fills in never beats an edit": func(s *story) {
			east, west := s.shared(ordersPath, doc(`{REPL:[EAST]}`))
			east.edit(`{"is_allow_auto_update_schema":false,"offload_threshold":7}`)
			west.edit(doc(`{"is_allow_auto_update_schema":true,"offload_threshold":-1,TTL:5}`))
			exchange(east, west)
			west.shows(doc(`{REPL:[EAST],"is_allow_auto_update_schema":false,"offload_threshold":7,TTL:5}`), "")
			west.lost()
		},
		"a grant that a broker reorders does not undo its revocation": func(s *story) {
			east, west := s.shared(ordersPath, doc(`{REPL:[EAST],GRANTS{"bob":["produce","consume"]}GRANTS}`))
			east.edit(doc(`{GRANTS{}GRANTS}`))
			west.edit(doc(`{TTL:5,GRANTS{"bob":["consume","produce"]}GRANTS}`))
			exchange(east, west)
			west.shows(doc(`{REPL:[EAST],TTL:5}`), "")
		},
		"one setting has one winner, and never mixes halves": func(s *story) {
			east, west := s.shared(ordersPath, doc(`{REPL:[EAST],"retention_policies":{"a":1,"b":1}}`))
			east.edit(`{"retention_policies":{"a":2,"b":1}}`)
			west.edit(`{"retention_policies":{"a":1,"b":2}}`)
			exchange(east, west)
			for _, c := range []*site{east, west} {
				c.shows(doc(`{REPL:[EAST],"retention_policies":{"a":1,"b":2}}`), "")
				c.lost("/retention_policies")
			}
			east.edit(`{"retention_policies":{"a":3}}`)
			east.lost()
		},
		"concurrent edits leave the same JSON, empty fields and order included": func(s *story) {
			east, west := s.shared("/admin/policies/acme", `{"adminRoles":["z"],"allowedClusters":[]}`)
			east.edit(`{"adminRoles":["z","m"],"empty":{}}`)
			west.edit(`{"adminRoles":["z","a"]}`)
			exchange(east, west)
			if want := []byte(`{"adminRoles":["z","a","m"],"allowedClusters":[]}`); !document.Same(east.entry.Doc, want) || !document.Same(west.entry.Doc, want) {
				s.Errorf("east has %s and west %s, want %s", east.entry.Doc, west.entry.Doc, want)
			}
		},
		"the largest partition count wins, but does not cross a delete": func(s *story) {
			east, west := s.shared(invoicesPath, `{"partitions":8}`)
			west.edit(`{"partitions":16}`)
			east.edit(`{"partitions":9}`)
			exchange(east, west)
			east.shows(`{"partitions":16}`, "")
			east.remove()
			east.put(`{"partitions":2}`)
			west.edit(`{"partitions":32}`)
			east.pull(west)
			east.shows(`{"partitions":2}`, "")
		},
		"only its tombstone keeps a key deleted": func(s *story) {
			east, west := s.shared(groupPath, `{}`)
			east.remove()
			east.pull(west)
			east.shows("", "")
			east.entry = Entry{}
			east.pull(west)
			east.shows(`{}`, "")
		},
		"a restored cluster needs a new actor": func(s *story) {
			for actor, want := range map[string]string{"east": `{"b":1}`, "east-2": `{"a":1,"b":1}`} {
				east, restored := s.shared(groupPath, `{}`)
				restored.Cluster = actor
				east.edit(`{"a":1}`)
				restored.edit(`{"b":1}`)
				east.pull(restored)
				east.shows(want, "")
			}
		},
		"the deleted flag stays local": func(s *story) {
			east, west := s.shared(invoicesPath, `{"partitions":1,"deleted":false}`)
			east.edit(`{"deleted":true}`)
			if west.entry.State.Lacks(east.entry.State) {
				s.Error("the flag is news for a peer")
			}
			east.edit(`{"partitions":2}`)
			west.edit(`{"properties":{"a":"b"}}`)
			exchange(east, west)
			east.shows(`{"partitions":2,"properties":{"a":"b"},"deleted":true}`, "")
			west.shows(`{"partitions":2,"properties":{"a":"b"}}`, "")
		},
		"a direct write under a logged one is a concurrent edit": func(s *story) {
			east := s.site("east", groupPath, `{"a":1}`)
			base := east.entry.Doc
			east.edit(`{"logged":1}`)
			east.entry = east.Adopt(east.entry, base, []byte(`{"a":1,"direct":1}`), east.author())
			east.shows(`{"a":1,"logged":1,"direct":1}`, "")
		},
		"a document that nests too deep is refused": func(s *story) {
			deep := `{"a":` + strings.Repeat("[", document.MaxDepth) + strings.Repeat("]", document.MaxDepth) + `}`
			if err := s.site("east", groupPath, "").write([]byte(deep)); err == nil || !strings.Contains(err.Error(), "deeper") {
				s.Errorf("got %v", err)
			}
		},
	})
}
