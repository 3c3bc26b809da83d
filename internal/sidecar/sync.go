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
		Notify: func(ctx context.Context) syncs.Notified {
			if s.front == nil {
				return syncs.Notified{}
			}
			s.front.Notify(ctx)
			return syncs.Notified{Unwatched: len(s.front.Stats().Watchless)}
		},
	}
	s.sync.Serve(s.routes)
	s.closeAtEnd(s.sync.Client)
}
