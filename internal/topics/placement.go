package topics

import (
	"context"
	"sync"
	"time"

	"geosync/internal/pulsar/admin"
	"geosync/internal/wait"
)

// placementLife lets a burst of jobs share one answer.
const placementLife = time.Second

// placement asks the broker, since a migration's mark is in no log. An answer from before a loss would not explain it.
func (a *attempt) placement(after time.Time) (admin.Placement, error) {
	var ask func() (admin.Placement, error)
	a.locked(func() {
		m := a.mirrors[a.key.Namespace]
		if m.placement == nil || time.Since(m.placedAt) > placementLife || m.placedAt.Before(after) {
			m.placedAt = time.Now()
			m.placement = sync.OnceValues(a.askPlacement)
		}
		ask = m.placement
	})
	return ask()
}

// askPlacement gives the broker a moment to hear that it serves the namespace, as at a failover.
func (a *attempt) askPlacement() (placement admin.Placement, err error) {
	ctx, cancel := context.WithTimeout(a.ctx, attemptDeadline)
	defer cancel()
	for began := time.Now(); ; {
		placement, err = a.options.Broker.Placement(ctx, a.key.Namespace)
		if err != nil || placement.Serves(a.options.Cluster) || time.Since(began) > placementLife || !wait.Sleep(ctx, firstPause) {
			return placement, err
		}
	}
}
