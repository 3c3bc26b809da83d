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
	"geosync/internal/store/zookeeper/wire"
)

func (s *sidecar) dialer() wire.Dialer { return wire.Dialer(s.Cluster.Security.Store) }

func (s *sidecar) warnOfOpenGateway() {
	own, store := s.Cluster.Security.Gateway, s.Cluster.Security.Store.TLS
	if s.Gateway != nil && store != nil && store.CertFile != "" && (own == nil || own.CAFile == "") {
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
	return tls.NewListener(listener, configuration), nil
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
