package admin

import (
	"errors"
	"testing"
)

func TestNoClusterTakesTheLogsNamespaceFromAnother(t *testing.T) {
	const made = `"topicDispatchRate":{"east":{"dispatchThrottlingRateInMsg":1073741824}}`
	for document, want := range map[string][2]bool{ // whether west may use its brokers' store, and run on it
		``:                                  {true, true},
		`{"replication_clusters":["west"]}`: {true, true},
		`{"replication_clusters":["east"]}`: {true, true}, // a slip, which is repaired
		`{"replication_clusters":["east"],` + made + `}`:                                    {false, false},
		`{"replication_clusters":["east"],"allowed_clusters":["east","west"],` + made + `}`: {true, false},
	} {
		n := ReadLogNamespace([]byte(document))
		if got := [2]bool{!errors.Is(n.Admits("west"), ErrSharedStore), !errors.Is(n.CheckOwner("west"), ErrSharedStore)}; got != want {
			t.Errorf("%s gives %v, want %v", document, got, want)
		}
	}
}
