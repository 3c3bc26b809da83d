package sidecar

import (
	"context"

	"geosync/internal/api"
	"geosync/internal/ops/controls"
)

func (s *sidecar) wireGrants() {
	api.Handle(s.routes, controls.GrantRoute, func(ctx context.Context, request controls.GrantRequest) (controls.Granted, error) {
		return controls.Grant(ctx, s.broker, s.config(), request)
	})
}
