package sidecar

import (
	"slices"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"geosync/internal/dr/failover"
	"geosync/internal/pulsar/admin"
	"geosync/internal/store"
	"geosync/internal/topics"
	"geosync/internal/topics/mirror"
	"geosync/policy"
)

// feedTimeout allows for a broker that has to load a topic first.
const feedTimeout = 10 * time.Second

func (s *sidecar) wireReconcile(broker *topics.Broker) {
	s.reconciler = topics.New(topics.Options{
		Cluster: s.Cluster.Name, OptIn: s.Cluster.Scope.OptIn, Replica: s.syncer, Broker: broker, Logger: s.Logger, Registerer: s.registry,
		Scope: s.mirrorScope, OpenLocal: s.openLocalStore, Connect: s.connect,
	})
	s.describers = append(s.describers, s.reconciler.Warn)
	s.whileLeading(s.reconciler.Lead)
}

func (s *sidecar) connect() (pulsar.Client, error) {
	return s.log.Connect(feedTimeout, func(error) {}) // the log reports a denial
}

// mirrorScope goes by the latest failover of the namespace's groups.
func (s *sidecar) mirrorScope(key policy.Key, lists policy.Lists) mirror.Scope {
	cfg := s.config()
	scope := mirror.Scope{Kinds: cfg.Mirrors(s.Cluster.Name, key, lists)}
	for _, group := range cfg.GroupsOf(key, lists) {
		if active, since := failover.Logged(group, s.syncer.Record); scope.Active == "" || since > scope.Since {
			scope.Group, scope.Active, scope.Since = group.Clusters, active, since
		}
	}
	return scope
}

// storeHosts are the only servers to which a broker's word can send a sidecar.
func (s *sidecar) storeHosts() []string {
	return slices.Concat(s.Cluster.Store.Hosts, s.Cluster.LedgerStore.Hosts)
}

func (s *sidecar) openLocalStore(stores admin.Stores) store.Watched {
	local := store.ReadAddress(stores.Local).Among(s.storeHosts())
	if len(local.Hosts) == 0 {
		return nil
	}
	return s.dialer().Watch(local, topics.LocalRoots())
}
