package sidecar

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"geosync/internal/pulsar/auth"
	"geosync/internal/status"
	"geosync/internal/store/dial"
)

func (s *sidecar) dialer() dial.Dialer {
	own := s.Cluster
	return dial.Dialer{Security: own.Security.Store, Cluster: own.Name, SessionTimeout: own.SessionTimeout, Logger: s.Logger}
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

// denials are the clusters that this sidecar may not probe. It has no vote on
// those, which would otherwise come to light only in an outage.
type denials struct{ byCluster sync.Map }

type denial struct {
	err error
	at  time.Time
}

// denialLife ends the warning once a reload has stopped the probes.
const denialLife = 2 * time.Minute

func (d *denials) note(cluster string, err error) {
	if errors.Is(err, auth.ErrDenied) {
		d.byCluster.Store(cluster, denial{err, time.Now()})
	} else if err == nil {
		d.byCluster.Delete(cluster)
	}
}

func (d *denials) warn(report *status.Sidecar) {
	var warnings []string
	for cluster, value := range d.byCluster.Range {
		if last := value.(denial); time.Since(last.at) < denialLife {
			warnings = append(warnings, fmt.Sprintf("%s %s: %v", status.CannotProbe, cluster, last.err))
		}
	}
	slices.Sort(warnings)
	report.Warnings = append(report.Warnings, warnings...)
}
