package sidecar

import (
	"geosync/compaction/guard"
	"geosync/internal/api"
	"geosync/internal/ops/controls"
	"geosync/internal/ops/doctor"
	"geosync/internal/status"
)

func (s *sidecar) wireGuard() {
	g := guard.New(guard.Options{
		Cluster: s.Cluster.Name, Broker: s.broker, Log: s.log, Hosts: s.storeHosts(), Dialer: s.dialer(),
		Status: s.syncer.Status, Snapshot: s.syncer.Snapshot, Mend: s.syncer.Mend, Condemn: s.syncer.Condemn,
		Logger: s.Logger, Registerer: s.registry,
	})
	s.guard = g
	s.whileLeading(g.Lead)
	s.describers = append(s.describers, func(report *status.Sidecar) {
		if err := g.Unwritable(); err != nil && report.Ready {
			report.Ready, report.Reason = false, err.Error()
		}
		for _, finding := range g.Findings() {
			report.Warnings = append(report.Warnings, finding.Problem)
		}
	})
	api.Handle(s.routes, controls.CompactRoute, g.Compact)

	inspector := &doctor.Inspector{
		Cluster: s.Cluster.Name, Config: s.config, Snapshot: s.syncer.Snapshot, Broker: s.broker, Guard: g, Unreached: s.refresher.Unreached,
	}
	api.Handle(s.routes, doctor.Route, inspector.Inspect)
}
