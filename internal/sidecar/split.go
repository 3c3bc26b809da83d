package sidecar

import (
	"context"

	"geosync/configs"
	"geosync/internal/ops/split"
)

func (s *sidecar) wireSplit() {
	s.split = &split.Worker{
		Cluster: s.Cluster.Name, Config: s.config, Split: s.syncer.Split,
		Holds:    s.holdsOf,
		SyncFrom: func(ctx context.Context, source string) error { return s.sync.From(ctx, source) },
	}
	s.describers = append(s.describers, s.split.Describe)
	s.whileLeading(s.split.Lead)
}

func (s *sidecar) holdsOf(ctx context.Context, c configs.Cluster) (int, error) {
	if c.Name == s.Cluster.Name {
		return s.syncer.Status().Holds, nil
	}
	leader, err := s.sync.Client.Leader(ctx, c)
	if err != nil {
		return 0, err
	}
	return leader.Status.Holds, nil
}
