package sidecar

import "geosync/synchronizer/refresh"

func (s *sidecar) wireRefresh() {
	s.refresher = &refresh.Refresher{Options: refresh.Options{
		Cluster: s.Cluster.Name, OptIn: s.Cluster.Scope.OptIn, Replica: s.syncer, Store: s.store, Brokers: s.broker, Logger: s.Logger,
		Splitting: func() bool { return s.syncer.Split().From != "" },
	}}
	s.describers = append(s.describers, s.refresher.Describe)
	s.whileLeading(s.refresher.Lead)
}
