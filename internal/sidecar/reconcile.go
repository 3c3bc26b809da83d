package sidecar

import (
	"geosync/internal/topics"
)

func (s *sidecar) wireReconcile(broker *topics.Broker) {
	s.reconciler = topics.New(topics.Options{
		Cluster: s.Cluster.Name, OptIn: s.Cluster.Scope.OptIn, Replica: s.syncer, Broker: broker, Logger: s.Logger, Registerer: s.registry,
	})
	s.describers = append(s.describers, s.reconciler.Warn)
	s.whileLeading(s.reconciler.Lead)
}
