package sidecar

import (
	"context"
	"time"

	"geosync/cluster"
	"geosync/internal/dr/drill/canaries"
	"geosync/internal/pulsar/admin"
)

func (s *sidecar) wireDrill() {
	service := &canaries.Service{
		Cluster: s.Cluster, Links: func() cluster.Graph { return s.config().Links },
		Replica: s.syncer, Broker: s.broker, Maker: s.maker(), Now: time.Now, Logger: s.Logger,
		Busy:      func(tenant string) bool { return s.reconciler.Busy(tenant) },
		RoundTrip: func(ctx context.Context, t admin.Topic) error { return s.roundTrip(ctx, s.Cluster, t.String()) },
	}
	service.Serve(s.routes)
	s.describers = append(s.describers, service.Warn)
	s.workers = append(s.workers, service.Run)
}
