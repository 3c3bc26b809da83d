package sidecar

import (
	"context"

	"geosync/internal/store/zookeeper/gateway"
	"geosync/policy"
	"geosync/synchronizer/causal"
)

func (s *sidecar) wireGateway() {
	own := s.Cluster
	isLogged := func(path string) bool {
		_, ok := policy.ParseKey(path, own.Scope.OptIn...)
		return ok
	}
	catchUp := func(ctx context.Context) error { return s.syncer.Wait(ctx, causal.Wait{IfHealthy: true}) }
	s.front = gateway.New(gateway.Options{
		Hosts: own.Store.Hosts, Chroot: own.Store.Chroot, TLS: own.Security.Store.TLS, Journal: s.store.Journal(),
		Logged: isLogged, Writer: s.writer, Confirm: s.writer.Confirm, Deleted: s.syncer.Tombstones,
		MissWait: own.MissWait, CatchUp: catchUp, Solo: len(own.Gateways) == 1,
		Logger: s.Logger, Registerer: s.registry,
	})
}
