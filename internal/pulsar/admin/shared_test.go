package admin

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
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

func TestTheTenantTellsWhoseNamespaceItIs(t *testing.T) {
	for allowed, isShared := range map[string]bool{"east": true, "west": false} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"allowedClusters":[%q]}`, allowed)
		}))
		err := New(server.URL, "west", nil).admitted(t.Context(), ReadLogNamespace([]byte(`{"replication_clusters":["east"]}`)))
		server.Close()
		if errors.Is(err, ErrSharedStore) != isShared {
			t.Errorf("a tenant of %s gives %v", allowed, err)
		}
	}
}
