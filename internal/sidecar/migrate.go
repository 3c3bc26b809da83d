package sidecar

import (
	"geosync/internal/dr/migrate"
)

func (s *sidecar) wireMigrate() {
	migrate.Serve(s.routes, &migrate.Local{
		Cluster: s.Cluster.Name, Broker: s.broker, Maker: s.maker(), Record: s.syncer.Record,
		Settle: s.reconciler.Settle, WatchedSince: s.reconciler.WatchedSince,
	})
}
