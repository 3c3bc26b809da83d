package recovery

import "testing"

func TestARestoreLeavesFailoverDecisionsAlone(t *testing.T) {
	east, _ := journals()
	znodes := map[string][]byte{"/geosync-failover/orders": []byte(`{"decision":{"cluster":"west"}}`)}
	if steps, newer := planRestore(east.backup(), znodes, RestoreOptions{Prune: true}, nil); len(steps)+newer > 0 {
		t.Errorf("%d steps, and %d newer keys", len(steps), newer)
	}
}
