package policy

import (
	"testing"

	"geosync/policy/hold"
)

func TestClearing(t *testing.T) {
	swept := func(s *story) (east, west *site) {
		east, west = s.shared(ordersPath, doc(`{REPL:[EAST,WEST]}`))
		west.Leftovers = true
		east.remove()
		west.pull(east)
		west.shows(doc(`{REPL:[WEST]}`), hold.Sweep)
		return east, west
	}
	tell(t, map[string]func(*story){
		"a key that is made again waits, and the broker's delete spares it": func(s *story) {
			east, west := swept(s)
			east.put(doc(`{REPL:[EAST],TTL:5}`))
			west.pull(east)
			west.shows(doc(`{REPL:[WEST]}`), hold.Sweep)
			west.remove()
			exchange(east, west)
			east.shows(doc(`{REPL:[EAST],TTL:5}`), "")
			west.shows(doc(`{REPL:[EAST],TTL:5}`), "")
		},
		"only the broker's own writes pass": func(s *story) {
			_, west := swept(s)
			if west.write(west.edited(doc(`{TTL:5}`))) == nil {
				s.Error("an edit was taken, and would be lost")
			}
			west.edit(`{"deleted":true}`)
		},
		"a topic in use ends a sweep, but not in the middle of a round": func(s *story) {
			east, west := swept(s)
			west.Answer = Answer{AtStake: true, Clearing: true}
			west.pull(east)
			west.shows(doc(`{REPL:[WEST]}`), hold.Sweep)
			west.Clearing = false
			west.pull(east)
			west.shows(doc(`{REPL:[WEST]}`), hold.Delete)
		},
		"an approval reaches the keys under a namespace with no topic": func(s *story) {
			east, west := s.shared(ordersPath, doc(`{REPL:[WEST]}`))
			west.HasChildren = true
			east.remove()
			west.pull(east)
			west.approve()
			west.shows(doc(`{REPL:[WEST]}`), hold.Cleanup)
		},
	})
}
