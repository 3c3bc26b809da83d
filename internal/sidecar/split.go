package sidecar

import (
	"context"

	"geosync/internal/ops/split"
)

func (s *sidecar) wireSplit() {
	s.split = &split.Worker{
		Cluster: s.Cluster.Name, Config: s.config, Split: s.syncer.Split,
		Holds:    func() int { return s.syncer.Status().Holds },
		SyncFrom: func(ctx context.Context, source string) error { return s.sync.From(ctx, source) },
	}
	s.describers = append(s.describers, s.split.Describe)
	s.whileLeading(s.split.Lead)
}
