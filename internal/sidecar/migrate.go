package sidecar

import (
	"geosync/internal/dr/migrate"
)

func (s *sidecar) wireMigrate() {
	migrate.Serve(s.routes, &migrate.Local{Broker: s.broker, Maker: s.maker()})
}
