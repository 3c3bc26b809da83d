package sidecar

import (
	"context"
	"time"

	"geosync/configs"
	"geosync/internal/ops/verify"
)

// peerTimeout allows for a peer's pass over its whole store.
const peerTimeout = time.Minute

func (s *sidecar) wireVerify() {
	local := &verify.Local{
		Cluster: s.Cluster.Name, Config: s.config, Replica: s.syncer,
		Store: s.store, Mirrored: s.reconciler.Stored, Secret: s.secretOf,
	}
	verify.Serve(s.routes, local)
	client := s.provingClient()
	client.Timeout = peerTimeout
	scheduler := &verify.Scheduler{Local: local, Logger: s.Logger, Dial: func(ctx context.Context, peer configs.Cluster) (verify.Site, error) {
		return verify.Dial(ctx, client, peer)
	}}
	s.registry.MustRegister(scheduler)
	s.describers = append(s.describers, scheduler.Warn)
	s.whileLeading(func(ctx context.Context) {
		defer client.Close()
		scheduler.Lead(ctx)
	})
}
