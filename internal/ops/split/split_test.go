package split

import (
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"geosync/configs"
	"geosync/internal/api"
	"geosync/internal/status"
	"geosync/synchronizer/breakglass"
	"geosync/synchronizer/memory"
)

func TestARunWaitsUntilTheLeaderShowsTheStoresOwnMarks(t *testing.T) {
	own := memory.NewSharedStore().Open("west")
	defer own.Close()
	if err := own.MakeHome(t.Context()); err != nil {
		t.Fatal(err)
	}
	switches := breakglass.Switches{Store: own, Cluster: "west"}
	if err := switches.SetMark(t.Context(), breakglass.From("east"), true); err != nil {
		t.Fatal(err)
	}
	// Its first answer still has the marks of a way back that has ended.
	var calls atomic.Int32
	sidecar := httptest.NewServer(api.NewHandler(api.Options{Status: func() status.Sidecar {
		isFirst := calls.Add(1) == 1
		return status.Sidecar{Cluster: "west", Role: status.Leader, Split: status.Split{From: "east", Back: isFirst}}
	}}))
	defer sidecar.Close()
	client := api.NewClient(nil)
	defer client.Close()
	r := run{
		Request:  Request{Own: configs.Cluster{Name: "west", APIs: []string{sidecar.URL}}, Client: client},
		carrier:  carrier{own: side{store: own, switches: switches}},
		Progress: Progress{Cluster: "west", From: "east"},
	}
	leader, err := r.awaitLeader(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if leader.Status.Split.Back || leader.API != sidecar.URL {
		t.Errorf("it goes on with %+v of %s", leader.Status.Split, leader.API)
	}
}
