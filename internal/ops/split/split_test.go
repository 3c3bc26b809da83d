package split

import (
	"context"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"geosync/configs"
	"geosync/internal/api"
	"geosync/internal/pulsar/auth"
	"geosync/internal/status"
	"geosync/synchronizer/breakglass"
	"geosync/synchronizer/memory"
)

// splitting is a run for west, whose store has these marks.
func splitting(t *testing.T, leader func() status.Sidecar, marks ...breakglass.Mark) run {
	own := memory.NewSharedStore().Open("west")
	t.Cleanup(func() { own.Close() })
	if err := own.MakeHome(t.Context()); err != nil {
		t.Fatal(err)
	}
	switches := breakglass.Switches{Store: own, Cluster: "west"}
	for _, mark := range marks {
		if err := switches.SetMark(t.Context(), mark, true); err != nil {
			t.Fatal(err)
		}
	}
	sidecar := httptest.NewServer(api.NewHandler(api.Options{Status: leader}))
	t.Cleanup(sidecar.Close)
	client := api.NewClient(nil)
	t.Cleanup(client.Close)
	return run{
		Request:  Request{Own: configs.Cluster{Name: "west", APIs: []string{sidecar.URL}}, Client: client},
		carrier:  carrier{own: side{store: own, switches: switches}},
		Progress: Progress{Cluster: "west", From: "east"},
	}
}

func TestARunWaitsUntilTheLeaderShowsTheStoresOwnMarks(t *testing.T) {
	// Its first answer still has the marks of a way back that has ended.
	var calls atomic.Int32
	r := splitting(t, func() status.Sidecar {
		isFirst := calls.Add(1) == 1
		return status.Sidecar{Cluster: "west", Role: status.Leader, Split: status.Split{From: "east", Back: isFirst}}
	}, breakglass.From("east"))
	leader, err := r.awaitLeader(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if leader.Status.Split.Back || leader.API != r.Own.APIs[0] {
		t.Errorf("it goes on with %+v of %s", leader.Status.Split, leader.API)
	}
}

func TestARunFailsWhileTheLogThatFillsTheStoreIsClosedToIt(t *testing.T) {
	r := splitting(t, func() status.Sidecar {
		return status.Sidecar{
			Cluster: "west", Role: status.Leader, Split: status.Split{From: "east", Filling: true},
			Links: []status.Link{{From: "east", State: status.Down, Error: auth.ErrDenied.Error()}},
		}
	}, breakglass.From("east"), breakglass.Filling)
	ctx, cancel := context.WithTimeout(t.Context(), time.Second) // a grant may yet come
	defer cancel()
	if _, err := r.awaitLeader(ctx); err == nil || !strings.Contains(err.Error(), "geosync grant ROLE --cluster east") {
		t.Errorf("got %v", err)
	}
}
