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
	api.Handle(s.routes, keys.GetRoute, onKeys(s, keys.Service.Get))
	api.Handle(s.routes, keys.WriteRoute, onKeys(s, keys.Service.Write))
}

func (s *sidecar) holdsService() holds.Service {
	return holds.Service{Cluster: s.Cluster.Name, Scope: s.Cluster.Scope, Config: s.config, Broker: s.broker, Replica: s.syncer}
}

func onKeys[In, Out any](s *sidecar, serve func(keys.Service, context.Context, In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (out Out, err error) {
		maker := s.maker()
		return serve(keys.Service{Maker: maker, OptIn: s.Cluster.Scope.OptIn, Latest: s.syncer.Latest, Confirm: s.writer.Confirm, Sync: s.sync.Sync}, ctx, in)
	}
}
