package sidecar

import (
	"context"
	"net"
	"slices"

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
	siblings := slices.Delete(slices.Clone(own.Gateways), s.Replica, s.Replica+1)
	isAlone := func(ctx context.Context) bool { return gateway.NoneListens(ctx, siblings) }
	s.front = gateway.New(gateway.Options{
		Hosts: own.Store.Hosts, Chroot: own.Store.Chroot, TLS: own.Security.Store.TLS, Journal: s.store.Journal(),
		Logged: isLogged, Writer: s.writer, Confirm: s.writer.Confirm, Deleted: s.syncer.Tombstones,
		MissWait: own.MissWait, CatchUp: catchUp, Alone: isAlone, Unfit: s.split.Unfit,
		Logger: s.Logger, Registerer: s.registry,
	})
}

func (s *sidecar) farewell(ctx context.Context) {
	err := s.front.Farewell(ctx, func() (net.Listener, error) {
		listener, err := net.Listen("tcp", s.Gateway.Addr().String())
		if err != nil {
			return nil, err
		}
		return s.secureGateway(listener)
	})
	if err != nil {
		s.Logger.Warn("brokers may lose their watches unless a sidecar is back soon", "error", err)
	}
}
