package sidecar

import (
	"context"
	"crypto/tls"
	"net"
	"slices"
	"time"

	"geosync/internal/store/front"
	"geosync/internal/store/oxia"
	oxiagateway "geosync/internal/store/oxia/gateway"
	"geosync/internal/store/zookeeper"
	zkgateway "geosync/internal/store/zookeeper/gateway"
	"geosync/policy"
	"geosync/synchronizer/causal"
)

// gateway is that of either store.
type gateway interface {
	Serve(net.Listener) error
	Shutdown(context.Context) error
	Notify(context.Context)
	Stats() front.Stats
}

func (s *sidecar) wireGateway() {
	own := s.Cluster
	isLogged := func(path string) bool {
		_, ok := policy.ParseKey(path, own.Scope.OptIn...)
		return ok
	}
	catchUp := func(ctx context.Context) error { return s.syncer.Wait(ctx, causal.Wait{IfHealthy: true}) }
	common := front.Options{
		Logged: isLogged, Writer: s.writer, Confirm: s.writer.Confirm, Deleted: s.syncer.Tombstones,
		MissWait: own.MissWait, CatchUp: catchUp, Unfit: s.split.Unfit, Logger: s.Logger, Registerer: s.registry,
	}
	switch opened := s.store.(type) {
	case *oxia.Store:
		s.front = oxiagateway.New(oxiagateway.Options{
			Options: common, Address: own.Gateways[s.Replica], Namespace: own.Store.Namespace, Cluster: own.Name,
			Client: opened.Client(), DeletedAt: s.deletedAt,
		})
	case *zookeeper.Store:
		siblings := slices.Delete(slices.Clone(own.Gateways), s.Replica, s.Replica+1)
		s.front = zkgateway.New(zkgateway.Options{
			Options: common, Hosts: own.Store.Hosts, Chroot: own.Store.Chroot, TLS: own.Security.Store.TLS, Journal: opened.Journal(),
			Alone: func(ctx context.Context) bool { return zkgateway.NoneListens(ctx, siblings) },
		})
	}
}

func (s *sidecar) warnOfOpenGateway() {
	if s.Gateway != nil && s.Cluster.Security.LendsCertificate(s.Cluster) {
		s.Logger.Warn("whoever reaches the gateway reaches ZooKeeper with this sidecar's certificate; set security.gateway.tls.caFile")
	}
}

// secureGateway returns the gateway's listener, behind TLS if that is set.
func (s *sidecar) secureGateway(listener net.Listener) (net.Listener, error) {
	own := s.Cluster.Security.Gateway
	if listener == nil || own == nil {
		return listener, nil
	}
	configuration, err := own.Server(tls.RequireAndVerifyClientCert)
	if err != nil {
		return nil, err
	}
	if s.Cluster.Store.IsOxia() {
		configuration = withHTTP2(configuration)
	}
	return tls.NewListener(listener, configuration), nil
}

// withHTTP2 offers that protocol in the handshake, as gRPC's clients require.
func withHTTP2(outer *tls.Config) *tls.Config {
	return &tls.Config{MinVersion: tls.VersionTLS12, GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		current, err := outer.GetConfigForClient(hello)
		if err != nil {
			return nil, err
		}
		current = current.Clone()
		current.NextProtos = []string{"h2"}
		return current, nil
	}}
}

func (s *sidecar) deletedAt(path string) time.Time {
	record := s.syncer.Record(path)
	if record.Seq == 0 || record.Entry.Doc != nil {
		return time.Time{}
	}
	return time.UnixMilli(record.Time)
}

// farewell keeps the sessions of ZooKeeper's clients alive through an outage.
func (s *sidecar) farewell(ctx context.Context) {
	last, hasSessions := s.front.(*zkgateway.Gateway)
	if !hasSessions {
		return
	}
	err := last.Farewell(ctx, func() (net.Listener, error) {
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
