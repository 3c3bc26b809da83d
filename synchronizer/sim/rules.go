package sim

import (
	"geosync/cluster"
	"geosync/policy"
	"geosync/synchronizer/core"
	"geosync/synchronizer/sim/check"
)

// filter is a link's, and the keys that it is to stop.
type filter struct {
	cluster.Filter
	stops []string
}

var filters = []filter{
	{cluster.Filter{Exclude: []string{"acme/bill*"}}, []string{billing}},
	{cluster.Filter{Exclude: []string{"acme/orders"}}, []string{orders, events}},
	{cluster.Filter{Include: []string{"acme/orders"}}, []string{billing}},
	{cluster.Filter{Without: []policy.Kind{policy.PartitionedTopic}}, []string{events}},
}

func (s *site) readFrom(source *site) {
	var f filter
	if s.hasFilters && s.chance(40) {
		f = pick(s.world, filters...)
	}
	s.tracef(s.name, "reads %s, but for %v", source.name, f.stops)
	s.sources = append(s.sources, source)
	s.graph = append(s.graph, cluster.Link{From: source.name, To: s.name, Filter: f.Filter})
	s.monitor.Links = append(s.monitor.Links, check.Link{From: source.monitor, Stops: f.stops})
}

// chooseRules fills in the cluster's part of the file.
func (s *site) chooseRules() {
	s.config = core.Options{Cluster: s.name, Drift: core.Drift{TrustDeletes: s.monitor.TrustDeletes}}
	s.monitor.KeepsLocal = s.chance(25)
	if s.monitor.KeepsLocal && s.bug != localFieldIsShared {
		s.config.Scope.Local = []policy.Local{{Namespaces: []string{"acme/*"}, Fields: []string{check.LocalField}}}
	}
	if s.chance(20) {
		s.monitor.Brake = 1
	}
	if s.bug != brakeIsOff {
		s.config.Holds.BrakeCount = s.monitor.Brake
	}
	s.tracef(s.name, "keeps a field local: %t, brakes after %d", s.monitor.KeepsLocal, s.monitor.Brake)
}
