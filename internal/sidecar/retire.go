package sidecar

import (
	"geosync/internal/api"
	"geosync/internal/ops/retire"
)

func (s *sidecar) wireRetire() {
	service := retire.Service{Maker: s.maker(), OptIn: s.Cluster.Scope.OptIn, Switches: s.switches, Broker: s.broker, Connect: s.connect}
	api.Handle(s.routes, retire.Route, service.Retire)
}
