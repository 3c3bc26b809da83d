package sidecar

import (
	"geosync/configs"
	"geosync/synchronizer/concern"
)

func (s *sidecar) wireConcerns() {
	s.writer = concern.NewWriter(s.syncer, s.Logger, s.registry)
	s.workers = append(s.workers, s.writer.Run)
	s.describers = append(s.describers, s.writer.Report)
}

func (s *sidecar) concerns(cfg *configs.Config, own configs.Cluster) (concern.Setup, error) {
	rules := concern.Rules{Cluster: own.Name, Concerns: own.Concerns, Graph: cfg.Links}
	setup := concern.Setup{Rules: rules, Logs: map[string]concern.Log{own.Name: {Source: s.log}}}
	for _, name := range rules.Peers() {
		peer, _ := cfg.Cluster(name)
		source, err := s.openLog(peer, nil)
		if err != nil {
			return setup, err
		}
		setup.Logs[name] = concern.Log{Source: source, Address: logAddress(peer)}
	}
	return setup, nil
}
