package policy

import (
	"fmt"
	"testing"

	"geosync/policy/hold"
)

const decisionPath = "/geosync-failover/orders"

func decided(cluster string, time int, more string) string {
	return fmt.Sprintf(`{"decision":{"cluster":%q,"time":%d%s}}`, cluster, time, more)
}

func TestFailoverDecisions(t *testing.T) {
	tell(t, map[string]func(*story){
		"the newer of two creates wins whole": func(s *story) {
			east, west := s.site("east", decisionPath, decided("east", 1, `,"reason":"x"`)), s.site("west", decisionPath, decided("west", 2, ""))
			exchange(east, west)
			for _, c := range []*site{east, west} {
				c.shows(decided("west", 2, ""), "")
				c.lost("/decision")
			}
			east.put(decided("east", 3, ""))
			west.pull(east)
			west.shows(decided("east", 3, ""), "")
			west.lost()
		},
		"a newer create beats an update": func(s *story) {
			east, west := s.site("east", decisionPath, decided("east", 1, "")), s.site("west", decisionPath, decided("west", 3, ""))
			east.put(decided("east", 2, ""))
			east.pull(west)
			east.shows(decided("west", 3, ""), "")
		},
		"a rebuild's freeze stops no failover": func(s *story) {
			east, _ := s.shared(decisionPath, decided("east", 1, ""))
			east.entry = east.Freeze(Entry{}, east.entry.State, []byte(decided("west", 2, "")))
			east.shows(decided("west", 2, ""), hold.Frozen)
			east.put(decided("east", 3, ""))
			east.shows(decided("east", 3, ""), "")
		},
		"the brake keeps no drill's group": func(s *story) {
			east, west := s.shared(decisionPath, decided("east", 1, ""))
			east.remove()
			west.Braked = true
			west.pull(east)
			west.shows("", "")
		},
	})
}
