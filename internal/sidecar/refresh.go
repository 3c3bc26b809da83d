package sidecar

import "geosync/synchronizer/refresh"

func (s *sidecar) wireRefresh() {
	s.refresher = &refresh.Refresher{Options: refresh.Options{
		Cluster: s.Cluster.Name, OptIn: s.Cluster.Scope.OptIn, Replica: s.syncer, Store: s.store, Brokers: s.broker, Logger: s.Logger,
	}}
	s.describers = append(s.describers, s.refresher.Describe)
	s.whileLeading(s.refresher.Lead)
}
