//go:build integration

package gateway_test

import (
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/store/zookeeper/zktest"
)

// TestRealSidecars runs one cluster with a leader and a standby.
func TestRealSidecars(t *testing.T) {
	t.Parallel()
	const steps, restarts = 200, 3
	federation, err := lab.ForTest(t).StartFederation(t.Context(), lab.FederationOptions{Clusters: []lab.ClusterOptions{{Name: "east", Sidecars: 2}}})
	lab.Must(t, err)
	cluster := federation.Clusters[0]

	seed := expect.Seed(t)
	t.Run("same as ZooKeeper", func(t *testing.T) {
		for i, address := range cluster.GatewayAddrs {
			t.Run(fmt.Sprint("sidecar ", i), func(t *testing.T) { compareWithZooKeeper(t, cluster, address, seed+uint64(i), steps) })
		}
	})
	t.Run("rolling restart fails no admin call", func(t *testing.T) {
		s := &site{cluster, t}
		lab.Must(t, s.createTenant("acme"))
		restartUnderLoad(s, restarts)
	})
}

func restartUnderLoad(s *site, restarts int) {
	t := s.t
	var rounds atomic.Int64
	var stop atomic.Bool
	var load errgroup.Group
	defer func() {
		stop.Store(true)
		lab.Must(t, load.Wait())
		t.Logf("%d rounds of admin calls", rounds.Load())
	}()
	const workers = 4
	for worker := range workers {
		load.Go(func() error {
			defer stop.Store(true)
			for i := 0; !stop.Load(); i++ {
				name := fmt.Sprintf("w%d-%d", worker, i)
				if err := errors.Join(s.createTenant(name), s.lifeOfANamespace(name), s.call(http.MethodDelete, "tenants/"+name, nil, nil)); err != nil {
					return err
				}
				rounds.Add(1)
			}
			return nil
		})
	}
	progress := func() {
		target := rounds.Load() + workers
		lab.Eventually(t, 2*zktest.Patience, "admin calls", func() error { return unless(rounds.Load() >= target || stop.Load(), "too few") })
	}
	// Each restart moves the broker to the sidecar that restarts next.
	for i := 0; i < restarts && !stop.Load(); i++ {
		progress()
		sidecar := s.Sidecars[i%2]
		lab.Must(t, sidecar.Stop())
		lab.Must(t, sidecar.Start())
		lab.Must(t, sidecar.WaitReady(t.Context()))
	}
	progress()
}
