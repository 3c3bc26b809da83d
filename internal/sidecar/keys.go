package sidecar

import (
	"context"

	"geosync/internal/api"
	"geosync/internal/ops/holds"
	"geosync/internal/ops/keys"
)

func (s *sidecar) wireKeys() {
	service := s.holdsService()
	api.Handle(s.routes, holds.ListRoute, service.List)
	api.Handle(s.routes, holds.DecideRoute, service.Decide)
	api.Handle(s.routes, holds.SeparateRoute, service.Separate)
	api.Handle(s.routes, holds.ConflictsRoute, func(_ context.Context, q holds.Query) ([]holds.Conflict, error) {
		return holds.Conflicts(s.syncer.Snapshot(), q.Pattern), nil
	})
	documents := keys.Service{
		Maker: s.maker(), OptIn: s.Cluster.Scope.OptIn, Latest: s.syncer.Latest, Confirm: s.writer.Confirm, Sync: s.sync.Sync,
	}
	api.Handle(s.routes, keys.GetRoute, documents.Get)
	api.Handle(s.routes, keys.WriteRoute, documents.Write)
}

func (s *sidecar) holdsService() holds.Service {
	return holds.Service{Cluster: s.Cluster.Name, Scope: s.Cluster.Scope, Config: s.config, Broker: s.broker, Replica: s.syncer}
}
