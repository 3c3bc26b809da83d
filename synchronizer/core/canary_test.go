package core_test

import (
	"testing"
	"time"

	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/canary"
	"geosync/policy/hold"
)

func TestADrillNeitherSetsOffTheBrakeNorIsHeldByIt(t *testing.T) {
	name := canary.New(time.Unix(1000, 0))
	east, west := pair(t, policy.Holds{BrakeCount: 1}, "a", "b")
	drill := []string{"/admin/policies/" + string(name), "/admin/policies/" + name.Namespace(), "/geosync-failover/" + string(name)}
	for _, c := range []struct{ namespace, doc, hold string }{{"/a", "", ""}, {"/b", both, hold.Brake}} {
		for _, path := range drill {
			east.write(store.Create, path, "{}")
		}
		west.pull(east)
		for _, path := range []string{drill[2], drill[1], drill[0], tenant + c.namespace} {
			east.write(store.Delete, path, "")
		}
		west.pull(east)
		west.shows(tenant+c.namespace, c.doc, c.hold)
		for _, path := range drill {
			west.shows(path, "", "")
		}
	}
}
