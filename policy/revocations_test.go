package policy

import (
	"fmt"
	"strings"
	"testing"

	"geosync/policy/hold"
)

func TestARevocationTakesEffect(t *testing.T) {
	const bob = `{REPL:[WEST],GRANTS{"bob":["consume","produce"]}GRANTS}`
	tell(t, map[string]func(*story){
		"over a concurrent edit, after any number of others": func(s *story) {
			var others []string
			for i := range 300 {
				others = append(others, fmt.Sprintf(`"role-%d":["consume"]`, i))
			}
			east, west := s.shared(ordersPath, doc(`{REPL:[WEST],TTL:1,GRANTS{"bob":["consume"],`+strings.Join(others, ",")+`}GRANTS}`))
			west.edit(doc(`{TTL:2,GRANTS{"bob":["produce"],` + strings.Join(others, ",") + `}GRANTS}`))
			east.put(doc(`{REPL:[WEST],GRANTS{` + strings.Join(others, ",") + `}GRANTS}`))
			east.put(doc(`{REPL:[WEST]}`))
			east.edit(`{"max_topics_per_namespace":1}`)
			exchange(east, west)
			for _, c := range []*site{east, west} {
				c.shows(doc(`{REPL:[WEST],"max_topics_per_namespace":1}`), "")
				c.lost("/auth_policies/namespace_auth/bob", "/message_ttl_in_seconds")
			}
		},
		"while the delete is held": func(s *story) {
			east, west := s.withTopics(ordersPath, bob)
			east.remove()
			west.pull(east)
			west.edit(doc(`{GRANTS{"bob":["consume"]}GRANTS,"is_allow_auto_update_schema":true,"bundles":{"numBundles":2}}`))
			west.edit(doc(`{GRANTS{}GRANTS}`))
			west.shows(doc(`{REPL:[WEST],"bundles":{"numBundles":2}}`), hold.Delete)
			if west.write(west.edited(doc(`{TTL:5}`))) == nil {
				s.Error("an edit was taken, and would be lost")
			}
		},
		"on a frozen key, whichever way that is decided": func(s *story) {
			_, west := s.shared(ordersPath, doc(bob))
			west.entry = west.Freeze(west.entry, west.entry.State, west.edited(doc(`{TTL:5}`)))
			west.edit(doc(`{GRANTS{}GRANTS}`))
			west.approve()
			west.shows(doc(`{REPL:[WEST]}`), "")
		},
		"on a frozen key that two clusters made": func(s *story) {
			east, west := s.site("east", ordersPath, doc(bob)), s.site("west", ordersPath, doc(bob))
			exchange(east, west)
			west.entry = west.Freeze(Entry{}, west.entry.State, west.edited(doc(`{TTL:5}`)))
			west.edit(doc(`{GRANTS{}GRANTS}`))
			west.approve()
			exchange(east, west)
			west.shows(doc(`{REPL:[WEST]}`), "")
			east.shows(doc(`{REPL:[WEST]}`), "")
		},
		"of a topic's last role on such a key, once it is settled": func(s *story) {
			const granted = `{"replication_clusters":["west"],"auth_policies":{"destination_auth":{"persistent://acme/orders/t":{"bob":["consume"]}}}}`
			east, west := s.site("east", ordersPath, granted), s.site("west", ordersPath, granted)
			exchange(east, west)
			west.entry = west.Freeze(Entry{}, west.entry.State, west.edited(doc(`{TTL:5}`)))
			west.edit(`{"auth_policies":{}}`)
			west.approve()
			exchange(east, west)
			west.shows(doc(`{REPL:[WEST]}`), hold.Revocation)
			east.shows(granted, hold.Revocation)
		},
		"from a peer, on a frozen key": func(s *story) {
			east, west := s.shared(ordersPath, doc(bob))
			west.entry = west.Freeze(west.entry, west.entry.State, west.edited(doc(`{TTL:5}`)))
			east.edit(doc(`{GRANTS{}GRANTS}`))
			west.pull(east)
			west.shows(doc(`{REPL:[WEST],TTL:5}`), hold.Frozen)
		},
	})
}
