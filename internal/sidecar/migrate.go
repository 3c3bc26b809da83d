package sidecar

import (
	"geosync/internal/dr/migrate"
)

func (s *sidecar) wireMigrate() {
	migrate.Serve(s.routes, &migrate.Local{Cluster: s.Cluster.Name, Broker: s.broker, Maker: s.maker(), Settle: s.reconciler.Settle, Record: s.syncer.Record})
}
