package sidecar

import (
	"context"

	"geosync/internal/ops/syncs"
)

func (s *sidecar) wireSync() {
	s.sync = &syncs.Service{
		Cluster: s.Cluster.Name, Replica: s.Replica, Config: s.config, Client: s.provingClient(),
		Holds: func() int { return s.syncer.Status().Holds },
		Wait:  s.syncer.Wait,
		Notify: func(ctx context.Context) {
			if s.front != nil {
				s.front.Notify(ctx)
			}
		},
	}
	s.sync.Serve(s.routes)
	s.workers = append(s.workers, func(ctx context.Context) { <-ctx.Done(); s.sync.Client.Close() })
}
