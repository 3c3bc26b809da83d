package recovery

import (
	"fmt"
	"strings"
	"testing"

	"geosync/policy"
	"geosync/policy/keyname"
	"geosync/policy/merge"
)

func TestARestoreLeavesFailoverDecisionsAlone(t *testing.T) {
	east, _ := journals()
	znodes := map[string][]byte{"/geosync-failover/orders": []byte(`{"decision":{"cluster":"west"}}`)}
	if steps, newer := planRestore(east.backup(), znodes, RestoreOptions{Prune: true}, nil); len(steps)+newer > 0 {
		t.Errorf("%d steps, and %d newer keys", len(steps), newer)
	}
}

// A frozen one could be rejected with all the others, which would undo a failover.
func TestARebuildTakesTheLaterFailoverDecision(t *testing.T) {
	key := keyname.At("/geosync-failover/orders")
	decision := func(cluster string, time int) []byte {
		return fmt.Appendf(nil, `{"decision":{"cluster":%q,"time":%d}}`, cluster, time)
	}
	for stored, want := range map[int]string{1: "west", 3: "east"} {
		east, west := journals()
		west.changeKey(key, func(p policy.Place, e policy.Entry, by policy.Author) policy.Entry {
			e, _ = p.Write(e, decision("west", 2), by)
			return e
		})
		s := east.now(twoWay, west.backup())
		s.znodes[key.Path] = decision("east", stored)
		if changes := s.plan().Changes; (len(changes) > 0) != (want == "west") {
			t.Errorf("it will name %s, and the plan shows %+v", want, changes)
		}
		e, place := s.plan().applied[0].Entry, policy.Place{Key: key, Cluster: "east"}
		if e.Doc == nil { // so the first term finds the znode
			e = place.Adopt(e, nil, s.znodes[key.Path], policy.Author{Stamp: merge.Stamp{Time: 9, Actor: "east/b"}})
		}
		if e, _ = place.Decide(e, policy.Facts{}); e.Hold != "" || !strings.Contains(string(e.Doc), want) {
			t.Errorf("it shows %s, held for %q, and should name %s", e.Doc, e.Hold, want)
		}
	}
}
